package topology

import "github.com/goccy/go-yaml/token"

func prepare(tokens token.Tokens) (token.Tokens, *Error) { return tokens, nil }
