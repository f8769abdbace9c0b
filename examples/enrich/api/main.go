// API stands in for a service that knows users' names, and takes 50 ms to answer.
package main

import (
	"flag"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

var names = map[string]string{"ada": "Ada Lovelace", "alan": "Alan Turing", "grace": "Grace Hopper"}

func main() {
	address := flag.String("listen", "127.0.0.1:8099", "the address to serve")
	flag.Parse()
	token := os.Getenv("API_TOKEN")
	if token == "" {
		log.Fatal("set API_TOKEN to the token that requests must carry")
	}
	http.HandleFunc("GET /name", func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(50 * time.Millisecond)
		switch name, known := names[r.FormValue("user")]; {
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case !known:
			w.WriteHeader(http.StatusNotFound)
		default:
			_, _ = io.WriteString(w, name)
		}
	})
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Print("serving http://", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}
