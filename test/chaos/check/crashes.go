package check

import (
	"fmt"
	"regexp"
)

// stackTrace starts what Go prints for a panic or a fatal error.
var stackTrace = regexp.MustCompile(`goroutine \d+ [^\[\n]*\[running`)

// JudgeLog finds crashes. A process is started again, so one may leave no other sign.
func (v *Verdict) JudgeLog(name string, text []byte) {
	const lead = 300
	for _, at := range stackTrace.FindAllIndex(text, -1) {
		v.violate(Crashed, fmt.Sprintf("%s has %q", name, text[max(0, at[0]-lead):at[1]]))
	}
}
