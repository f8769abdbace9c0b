// Openapi prints the API's description, which lint.sh turns into the types that the UI is checked against.
package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/shamal-stream/shamal/internal/nimbus"
)

func main() {
	response := httptest.NewRecorder()
	nimbus.Handler(nimbus.Config{}).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/openapi.json", nil))
	fmt.Print(response.Body)
}
