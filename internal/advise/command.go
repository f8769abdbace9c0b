package advise

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/internal/api"
)

func (s *study) rebalanceTo(advice *api.Advice, component string, executors, workers int) {
	words := []string{"shamal", "rebalance", s.Name}
	if workers > 0 {
		words = append(words, "--workers", fmt.Sprint(workers))
	}
	advice.Command = s.shellLine(append(words, "--parallelism", fmt.Sprintf("%s=%d", component, executors)))
	advice.Rebalance = &api.Rebalance{Workers: workers, Parallelism: map[string]int{component: executors}}
}

// showable is a --set that cannot hold a credential. Anyone who may view a topology sees its advice.
var showable = regexp.MustCompile(`^(name|workers|worker_memory|ackers|max_pending|max_attempts|message_timeout|checkpoint_interval|trace_rate|` +
	`(spouts|bolts)\.("[\w.-]+"|[\w-]+)\.(parallelism|tasks|tick|autoscale\.\w+|limits\.\w+|inputs\[\d+]\.grouping))=`)

// restartWith completes advice with the command that starts the topology as it is, but for some values.
func (s *study) restartWith(advice *api.Advice, sets ...string) {
	words := []string{"shamal", "deploy"}
	if s.room.Local {
		words[1] = "run"
	}
	if file := s.room.File; strings.HasPrefix(file, "-") {
		words = append(words, "./"+file)
	} else if file != "" {
		words = append(words, file)
	}
	all := slices.Concat(s.room.Set, sets)
	withheld := false
	for i, set := range all {
		switch {
		case !showable.MatchString(set):
			withheld = true
		case !slices.ContainsFunc(all[i+1:], func(later string) bool { return keyOf(later) == keyOf(set) }):
			words = append(words, "--set", set)
		}
	}
	if advice.Command = s.shellLine(words); withheld {
		advice.Remedy += " It was started with other --set flags, which are not shown: add them to the command."
	}
}

func keyOf(set string) string {
	path, _, _ := strings.Cut(set, "=")
	return strings.ReplaceAll(path, `"`, "")
}

// setPath starts a --set of one of a component's keys.
func setPath(p *part) string {
	name := p.owner()
	if strings.Contains(name, ".") {
		name = `"` + name + `"`
	}
	return p.Kind + "s." + name + "."
}

// parallelismSets raises tasks too where it must, since the file may give them.
func parallelismSets(p *part, executors int) []string {
	sets := []string{fmt.Sprintf("%sparallelism=%d", setPath(p), executors)}
	if executors > len(p.Tasks) {
		sets = append(sets, fmt.Sprintf("%stasks=%d", setPath(p), executors))
	}
	return sets
}

func (s *study) shellLine(words []string) string {
	if s.room.Tenant != "" {
		words = append(words, "--tenant", s.room.Tenant)
	}
	for i, word := range words {
		words[i] = ShellWord(word)
	}
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w./][\w./=:@+-]*$|^--\w+$`)

// ShellWord quotes for a POSIX shell.
func ShellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
