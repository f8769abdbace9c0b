package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/shamal-stream/shamal/internal/api"
)

// maxSecretSize is nimbus's limit. It keeps a wrong file from being read whole, and sent.
const maxSecretSize = 16 << 10

// errSecretInArguments repeats none of the command line.
var errSecretInArguments = errors.New("secret set takes a name, and its own flags. A value is never an argument, " +
	"since other users and the shell's history can see those: give it on stdin, or with --from-file")

func (a *app) secretCommand() *cobra.Command {
	return commandGroup("secret", "Set, list and delete a tenant's secrets", a.secretSetCommand(), a.secretListCommand(), a.secretDeleteCommand())
}

func (a *app) secretSetCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "set NAME", Short: "Set a secret, from stdin",
		Long: `Set stores what it reads on stdin, less one final line ending. On a terminal it
asks for a line, and does not show it. A topology uses it as ${secret:NAME}.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || strings.ContainsAny(args[0], "= ") {
				return errSecretInArguments
			}
			return nil
		},
	}
	// A value that starts with a dash would be repeated as an unknown flag.
	command.SetFlagErrorFunc(func(*cobra.Command, error) error { return errSecretInArguments })
	file := command.Flags().String("from-file", "-", "read the value from `FILE`; - is stdin")
	return a.remoteCommand(command, func(ctx context.Context, r *remote, args []string) error {
		value, err := a.readSecret(ctx, args[0], *file)
		if err == nil {
			err = r.client.SetSecret(ctx, args[0], value)
		}
		if err != nil {
			return err
		}
		return printResult("set the secret %s\n", args[0])
	})
}

func (a *app) readSecret(ctx context.Context, name, path string) (string, error) {
	read := func() ([]byte, error) { return readSecretFile(path) }
	if stdin := int(os.Stdin.Fd()); path == "-" && term.IsTerminal(stdin) {
		state, err := term.MakeRaw(stdin)
		if err != nil {
			return "", err
		}
		defer func() {
			_ = term.Restore(stdin, state) // It fails only for a terminal that has gone.
			fmt.Fprintln(os.Stderr)
		}()
		fmt.Fprintf(os.Stderr, "The value of %q (not shown): ", name)
		read = func() ([]byte, error) { return readTypedLine(os.Stdin) }
	}
	var text []byte
	ended := make(chan error, 1)
	// Such a read cannot be interrupted, so after a signal it ends with the process.
	go func() {
		var err error
		text, err = read()
		ended <- err
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case err := <-ended:
		if err != nil {
			return "", fmt.Errorf("cannot read the secret: %w", err)
		}
	}
	return checkSecret(string(text))
}

func readSecretFile(path string) ([]byte, error) {
	source := os.Stdin
	if path != "-" {
		var err error
		if source, err = os.Open(path); err != nil {
			return nil, usageError{err}
		}
		defer source.Close()
	}
	return io.ReadAll(io.LimitReader(source, int64(maxSecretSize+len("\r\n")+1)))
}

// The keys that a terminal in raw mode leaves to its reader.
const ctrlC, ctrlD, ctrlU, backspace, rubout = 0x03, 0x04, 0x15, 0x08, 0x7f

// readTypedLine reads from a terminal in raw mode. term.Terminal would show
// the line at Ctrl-C, and take the first line of a pasted key for all of it.
func readTypedLine(keyboard io.Reader) (line []byte, _ error) {
	for keys := make([]byte, maxSecretSize); ; {
		n, err := keyboard.Read(keys)
		if err != nil {
			return nil, err
		}
		for i, key := range keys[:n] {
			switch key {
			case ctrlC:
				return nil, errInterrupted
			case '\r', '\n', ctrlD:
				if len(bytes.TrimSpace(keys[i+1:n])) > 0 {
					return nil, usageError{errors.New("a terminal takes one line; give more with --from-file")}
				}
				return line, nil
			case backspace, rubout:
				_, size := utf8.DecodeLastRune(line)
				line = line[:len(line)-size]
			case ctrlU:
				line = nil
			default:
				line = append(line, key)
			}
		}
	}
}

func checkSecret(text string) (string, error) {
	if line, ended := strings.CutSuffix(text, "\n"); ended {
		text = strings.TrimSuffix(line, "\r")
	}
	switch {
	case text == "": // As when the command before a pipe has failed.
		return "", usageError{errors.New("the value is empty, so nothing was set; give it on stdin, or with --from-file")}
	case len(text) > maxSecretSize:
		return "", usageError{fmt.Errorf("the value is longer than the limit of %d bytes", maxSecretSize)}
	case !utf8.ValidString(text):
		return "", usageError{errors.New("the value is not UTF-8 text; encode it, as with base64")}
	}
	return text, nil
}

func (a *app) secretListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the secrets' names, and the topologies that use them", Args: cobra.NoArgs}
	asJSON := addJSONFlag(command)
	return a.remoteCommand(command, func(ctx context.Context, r *remote, _ []string) error {
		secrets, err := r.client.Secrets(ctx)
		if err != nil {
			return err
		}
		return secretListing.print(a, secrets, *asJSON)
	})
}

var secretListing = listing[api.Secret]{
	none:    "no secrets; `shamal secret set` adds one",
	heading: []any{"NAME", "UPDATED", "USED BY"},
	row:     func(s api.Secret) []any { return []any{s.Name, timeText(s.Updated), strings.Join(s.UsedBy, ", ")} },
}

func (a *app) secretDeleteCommand() *cobra.Command {
	return a.remoteCommand(&cobra.Command{
		Use: "delete NAME", Short: "Delete a secret that no topology uses", Args: oneArgument("the name of a secret"),
	}, func(ctx context.Context, r *remote, args []string) error {
		if err := r.client.DeleteSecret(ctx, args[0]); err != nil {
			return err
		}
		return printResult("deleted the secret %s\n", args[0])
	})
}
