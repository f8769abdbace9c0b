package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/console"
	"github.com/shamal-stream/shamal/internal/scaffold"
	"github.com/shamal-stream/shamal/internal/schema"
	"github.com/shamal-stream/shamal/internal/topology"
)

func (a *app) initCommand() *cobra.Command {
	languages := topology.Languages()
	command := &cobra.Command{
		Use:   "init DIR --lang " + strings.Join(languages, "|"),
		Short: "Make a project that runs as it is",
		Long: `Init writes a topology, a bolt's source, the SDK, some input and a test into DIR,
which it makes if need be. It never overwrites a file.`,
		Example:           "  shamal init demo --lang rust",
		Args:              oneArgument("the project's directory, or . for this one"),
		ValidArgsFunction: completeFirst(cobra.ShellCompDirectiveFilterDirs),
	}
	lang := command.Flags().String("lang", "", "the `LANGUAGE` of the bolt: "+strings.Join(languages, ", "))
	completeFlag(command, "lang", languages...)
	command.RunE = func(_ *cobra.Command, args []string) error {
		if *lang == "" {
			return fmt.Errorf("give --lang, with one of: %s", strings.Join(languages, ", "))
		}
		a.began = true
		if err := scaffold.Create(args[0], *lang); errors.Is(err, scaffold.ErrRefused) {
			return usageError{err}
		} else if err != nil {
			return err
		}
		_, err := fmt.Fprintf(console.New(os.Stdout), "Made a project in %s. Next:\n\n%s  shamal run\n  shamal test\n", args[0], changeDir(args[0]))
		return err
	}
	return command
}

var plainWord = regexp.MustCompile(`^[\pL\pN_./-]+$`)

// changeDir is the line that takes a shell to dir, if one is needed.
func changeDir(dir string) string {
	if dir = filepath.Clean(dir); dir == "." {
		return ""
	}
	if strings.HasPrefix(dir, "-") || strings.HasPrefix(dir, "+") {
		dir = "./" + dir
	}
	if !plainWord.MatchString(dir) {
		dir = "'" + strings.ReplaceAll(dir, "'", `'\''`) + "'"
	}
	return "  cd " + dir + "\n"
}

// oneArgument is cobra.ExactArgs(1), except that it says what the argument is.
func oneArgument(what string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one argument, not %d: %s", command.Name(), len(args), what)
		}
		return nil
	}
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "schema",
		Short:             "Print the JSON Schema of the topology file, for an editor",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			a.began = true
			text, err := schema.JSON()
			if err == nil {
				_, err = os.Stdout.Write(text)
			}
			return err
		},
	}
}
