package cli

import (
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
		defer term.Restore(stdin, state) //nolint:errcheck // It fails only for a terminal that has gone.
		read = func() ([]byte, error) { return askSecret(name) }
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

// askSecret needs stdin to be a terminal in raw mode.
func askSecret(name string) ([]byte, error) {
	screen := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "")
	line, err := screen.ReadPassword(fmt.Sprintf("The value of %q (not shown): ", name))
	if errors.Is(err, io.EOF) { // Ctrl-C or Ctrl-D
		_, _ = screen.Write([]byte("\n"))
		return nil, errInterrupted
	} else if len(line) >= longestTypedLine {
		return nil, usageError{errors.New("it is too long for a terminal; use --from-file")}
	}
	return []byte(line), err
}

// longestTypedLine is where term.Terminal starts to drop what is typed.
const longestTypedLine = 4096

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
