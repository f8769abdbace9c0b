// The command is a plain WASI program. Its first argument says what it does.
package main

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func say(line string) { os.Stdout.WriteString(line + "\n") }

func eachLine(f func(line string)) {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		f(lines.Text())
	}
}

func echo(line string) { say("[" + line + "]") }

// text is the string in a line such as {"do":"text"}.
func text(line string) string {
	s, _ := strconv.Unquote(line[len(`{"do":`) : len(line)-1])
	return s
}

func main() {
	switch os.Args[1] {
	case "echo":
		eachLine(echo)
		os.Stderr.WriteString("stdin ended")
	case "obey":
		eachLine(func(line string) { script(strings.Split(text(line), "|")) })
	case "script":
		script(os.Args[2:])
	case "concurrent":
		lines := make(chan string, 1000)
		go func() {
			eachLine(func(line string) { lines <- line })
			close(lines)
		}()
		for line := range lines {
			time.Sleep(time.Millisecond)
			echo(line)
		}
	case "unflushed":
		out := bufio.NewWriter(os.Stdout)
		eachLine(func(string) { out.WriteString("[]\n") })
	case "linger":
		eachLine(echo)
		time.Sleep(time.Hour)
	case "files":
		eachLine(func(line string) {
			verb, path, _ := strings.Cut(text(line), " ")
			result, err := file(verb, path)
			if errno := syscall.Errno(0); errors.As(err, &errno) {
				result = "failed: " + strings.ToLower(errno.Error())
			} else if err != nil {
				result = "failed: " + err.Error()
			}
			say(`[{"say":` + strconv.Quote(result) + `}]`)
		})
	}
}

// script writes each step to stdout, unless it is one of a few verbs.
func script(steps []string) {
	for _, step := range steps {
		verb, operand, _ := strings.Cut(step, " ")
		n, _ := strconv.Atoi(operand)
		switch verb {
		case "sleep":
			time.Sleep(time.Duration(n) * time.Millisecond)
		case "exit":
			os.Exit(n)
		case "panic":
			panic(operand)
		case "log":
			os.Stderr.WriteString(operand + "\n")
		case "spin":
			for {
			}
		case "count":
			var lines []byte
			for i := range n {
				lines = append(strconv.AppendInt(append(lines, `{"n":`...), int64(i), 10), "}\n"...)
			}
			os.Stdout.Write(lines)
		case "world":
			say(`{"say":` + strconv.Quote(os.Args[0]+" "+strings.Join(os.Environ(), " ")) + `}`)
		default:
			os.Stdout.WriteString(step)
		}
	}
}

func file(verb, path string) (string, error) {
	switch verb {
	case "read":
		content, err := os.ReadFile(path)
		return string(content), err
	case "size":
		content, err := os.ReadFile(path)
		return strconv.Itoa(len(content)), err
	case "list":
		entries, err := os.ReadDir(path)
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name()+map[fs.FileMode]string{fs.ModeDir: "/"}[entry.Type()])
		}
		return strings.Join(names, " "), err
	case "seek":
		f, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer f.Close()
		at := make([]byte, 3)
		_, seekErr := f.Seek(-4, io.SeekEnd)
		_, atErr := f.ReadAt(at, 2)
		rest, err := io.ReadAll(f)
		return string(at) + " " + string(rest), errors.Join(seekErr, atErr, err)
	case "hoard":
		for n := 0; ; n++ {
			if _, err := syscall.Open(path, syscall.O_RDONLY, 0); err != nil {
				return strconv.Itoa(n), nil
			}
		}
	case "write":
		return "", os.WriteFile(path, []byte("changed"), 0o644)
	case "create":
		_, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o644)
		return "", err
	case "truncate":
		_, err := os.OpenFile(path, os.O_RDONLY|os.O_TRUNC, 0)
		return "", err
	case "remove":
		return "", os.Remove(path)
	case "mkdir":
		return "", os.Mkdir(path, 0o755)
	}
	return "", errors.New("unknown verb")
}
