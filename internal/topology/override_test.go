package topology

import (
	"slices"
	"testing"
)

func TestSetChangesConfig(t *testing.T) {
	const text = "spouts:\n  a: {module: m, config: &c {x.y: 1, l: [1]}}\n  b: {module: m, config: *c}"
	for argument, want := range map[string]string{
		"x.y=2":                  `{"x.y":2,"l":[1]}`,
		`"x".y=true`:             `{"x.y":1,"l":[1],"x":{"y":true}}`,
		`'p.q=r'=a=b`:            `{"x.y":1,"l":[1],"p.q=r":"a=b"}`,
		"l.0=1.5":                `{"x.y":1,"l":[1.5]}`,
		"l[1].k=":                `{"x.y":1,"l":[1,{"k":""}]}`,
		"l={a: [1, b], c: null}": `{"x.y":1,"l":{"a":[1,"b"],"c":null}}`,
		`l="7"`:                  `{"x.y":1,"l":"7"}`,
		"l=a: b #1":              `{"x.y":1,"l":"a: b #1"}`,
		"l=*.txt":                `{"x.y":1,"l":"*.txt"}`,
		"l=[ab]*.txt":            `{"x.y":1,"l":"[ab]*.txt"}`,
		"l=[a] #[b]":             `{"x.y":1,"l":"[a] #[b]"}`,
		`l="a": "b"`:             `{"x.y":1,"l":"\"a\": \"b\""}`,
	} {
		top := mustLoad(t, text, "spouts.a.config."+argument)
		if got := asJSON(t, top.Components[0].Config); got != want {
			t.Errorf("%s gave %s, want %s", argument, got, want)
		}
		if got := asJSON(t, top.Components[1].Config); got != `{"x.y":1,"l":[1]}` {
			t.Errorf("%s changed the alias to %s", argument, got)
		}
	}
}

func TestSetTakesAnyTextWhereTextIsWanted(t *testing.T) {
	for _, name := range []string{"a: b", "#1", "*", "[draft]", "{x}", "1.10", "true", "- a", "&a", "it's", "'open", "!x", "|"} {
		top := mustLoad(t, wordCount, "bolts.split.module="+name, "bolts.split.env.E="+name, "bolts.split.args.0="+name)
		if c := top.Components[1]; c.Module != "/home/wordcount/"+name || c.Env["E"] != name || c.Args[0] != name {
			t.Errorf("%s gave %q, %q and %q", name, c.Module, c.Env["E"], c.Args[0])
		}
	}
}

func TestSetAddsRemovesAndComesBeforeDefaults(t *testing.T) {
	top := mustLoad(t, wordCount, "workers=9", "workers=3", "bolts.split.tasks=null", "bolts.count.inputs.0.fields=[a, b]", "bolts.count.limits.memory=1MiB")
	split, count := top.Components[1], top.Components[2]
	if top.Ackers != 3 || split.Tasks != 3 || !slices.Equal(count.Inputs[0].Fields, []string{"a", "b"}) || count.Limits.Memory != 1<<20 {
		t.Errorf("got %+v", top)
	}
}

func TestSetErrorsNameTheArgument(t *testing.T) {
	for argument, want := range map[string]string{
		"workers":                    "write it as path=value",
		"=1":                         "write it as path=value",
		"a..b=1":                     "write it as path=value",
		"wrokers=1":                  `unknown key "wrokers" in the topology; did you mean "workers"?`,
		"workers=0":                  "workers is 0",
		"workers.x=1":                `the value before "x" is 2, which has no keys`,
		"bolts.out.inputs.2.from=x":  `"2" is no index of a list of 1`,
		"bolts.out.inputs.0.from=xx": `bolt "out" reads from "xx"`,
		"bolts.spilt.parallelism=2":  `bolt "spilt" is not in the file and has nothing to run; did you mean "split"?`,
	} {
		_, err := load(wordCount, argument)
		wantError(t, err, "--set "+argument+": "+want)
	}
}
