package environ

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestApply(t *testing.T) {
	inherited := []string{
		"PATH=/bin", "CC=gcc", "CGO_A=", "SHLVL=2", "PWD=/elsewhere", "=C:=C:\\",
		"GITHUB_SHA=abc", "GITHUB_ACTIONS=true", "SETTLE_REMOTE=x",
	}
	for _, test := range []struct {
		policy        Policy
		passed, keyed string
	}{
		{Policy{}, "CC=gcc CGO_A= GITHUB_ACTIONS=true PATH=/bin PWD=/root", "CC CGO_A GITHUB_ACTIONS PATH"},
		{Policy{OnlyNamed: true}, "PATH=/bin PWD=/root", ""},
		{Policy{Named: []string{"GITHUB_SHA", "UNSET"}}, "GITHUB_SHA=abc PATH=/bin PWD=/root", "GITHUB_SHA"},
		{Policy{Named: []string{"CGO_*", "PATH", "PWD"}}, "CGO_A= PATH=/bin PWD=/root", "CGO_A PATH PWD"},
		{Policy{Named: []string{"CC=a=b"}}, "CC=a=b PATH=/bin PWD=/root", "CC"},
	} {
		got := test.policy.Apply(inherited, "/root")
		var keyed []string
		for _, variable := range got.Keyed {
			keyed = append(keyed, variable.Name)
			if !slices.Contains(got.Passed, variable.Name+"="+variable.Value) {
				t.Errorf("%+v: keyed %v, which is not passed", test.policy, variable)
			}
		}
		if strings.Join(got.Passed, " ") != test.passed || strings.Join(keyed, " ") != test.keyed {
			t.Errorf("%+v: passed %q, keyed %q", test.policy, got.Passed, keyed)
		}
	}
}

func TestCheck(t *testing.T) {
	for named, valid := range map[string]bool{
		"CC": true, "GO*": true, "A=b, *c": true,
		"": false, "*": false, "=x": false, "A,B": false, "A B": false, "$CC": false, "*_DIR": false, "A*=b": false,
	} {
		if err := (Policy{Named: []string{named}}).Check(); (err == nil) != valid {
			t.Errorf("%q: got %v", named, err)
		}
	}
}

func TestManualListsEveryName(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(Withheld + " " + Spared + Base) {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/commands.md does not list %s", name)
		}
	}
}
