package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/shamal-stream/shamal/internal/component"
)

// The codes are those of "PostgreSQL Error Codes", in the manual's appendix A.
var (
	// rowClasses are data exception, integrity constraint, triggered data change, a view's
	// check option, a program limit such as an index entry's size, and a trigger's RAISE.
	rowClasses = []string{"22", "23", "27", "44", "54", "P0"}
	// serverClasses are connection, transaction state, authorization, rollback, resources,
	// an object's state, operator intervention, system and configuration file.
	serverClasses = []string{"08", "25", "28", "40", "53", "55", "57", "58", "F0"}
	// setupClasses are about the statement, the schema and the routines that it runs. Any
	// class in none of these lists was made up by the author of a trigger, to refuse a row.
	setupClasses = strings.Fields("03 09 0A 0B 0F 0L 0P 0Z 10 20 21 24 26 2B 2D 2F 34 38 39 3B 3D 3F 42 72 HV XX")
	// exhaustedRoutines report as a program limit that the server is out of transaction ids, or a table full.
	exhaustedRoutines = []string{"GetNewTransactionId", "GetNewMultiXactId", "mdextend", "mdzeroextend", "ExtendBufferedRelShared"}
)

const (
	sequenceExhausted    = "2200H"
	notNullViolation     = "23502"
	serializationFailure = "40001"
	deadlockDetected     = "40P01"
	noPrivilege          = "42501"
	maxQuoteSize         = 500
)

var remedies = map[string]string{
	"25006": "point url at the primary",
	"28P01": "check the user and the password",
	"3D000": "create it, or correct url",
	"42501": "grant INSERT, and for a key also SELECT and UPDATE",
	"42703": "add it, or correct columns, where case matters",
	"42P01": "create it, or correct table, where case matters",
	"42P10": "give the columns in key a primary key or a unique index",
}

// parameterContext ends the context of an error that arose in parsing a value.
var parameterContext = regexp.MustCompile(`(?m)^unnamed portal parameter \$(\d+)`)

var errStrangeAnswer = errors.New("the server did not answer as PostgreSQL does")

// refusal is why one row was not written, when others may be.
type refusal struct {
	cause  component.Cause
	reason string
}

// blame returns nil for an error that does not come of the row at hand.
func (t *table) blame(err error) *refusal {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || len(e.Code) != 5 || e.SeverityUnlocalized != "ERROR" {
		return nil
	}
	reason := "PostgreSQL refused the row: " + quoteError(e)
	switch class, c := e.Code[:2], t.columnBeingParsed(e); {
	case slices.Contains(serverClasses, class), e.Code == sequenceExhausted, slices.Contains(exhaustedRoutines, e.Routine):
		return nil
	case c != nil:
		// Some types, such as tsvector, report bad text as a syntax error.
		return &refusal{component.Reject, fmt.Sprintf("column %q: %s", c.name, reason)}
	// The next two may be true of one row or of all, so they hold up no other and lose nothing.
	case e.Code == notNullViolation && e.ColumnName != "" && !t.writes(e.ColumnName):
		return &refusal{component.Unavailable, reason + "; add that column to columns, or give it a default"}
	case e.Code == noPrivilege && e.Routine == "ExecWithCheckOptions":
		return &refusal{component.Unavailable, reason + "; add a policy that allows it"}
	case slices.Contains(rowClasses, class), !slices.Contains(setupClasses, class):
		return &refusal{component.Reject, reason}
	}
	return nil
}

func (t *table) columnBeingParsed(e *pgconn.PgError) *column {
	if match := parameterContext.FindStringSubmatch(e.Where); match != nil {
		if n, _ := strconv.Atoi(match[1]); n >= 1 && n <= len(t.columns) {
			return &t.columns[n-1]
		}
	}
	return nil
}

// isContention reports whether the server rolled back in favour of another transaction.
func isContention(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (e.Code == deadlockDetected || e.Code == serializationFailure)
}

func isTimeout(err error) bool { return errors.Is(err, context.DeadlineExceeded) }

func quoteError(e *pgconn.PgError) string {
	text := fmt.Sprintf("%.*s", maxQuoteSize, e.Message)
	if e.Detail != "" {
		text += fmt.Sprintf(": %.*s", maxQuoteSize, strings.TrimSuffix(e.Detail, "."))
	}
	return fmt.Sprintf("%s (SQLSTATE %.5s)", strings.ReplaceAll(text, "\n", " "), e.Code)
}

// explain puts an outage's cause on one line, without what pgx says of its placeholder host.
func explain(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return strings.TrimSuffix(quoteError(e)+"; "+remedies[e.Code], "; ")
	}
	if isTimeout(err) {
		return "the server did not answer in time; check it, or raise timeout"
	}
	if attempts, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		if joined, ok := attempts.Unwrap().(interface{ Unwrap() []error }); ok {
			each := joined.Unwrap()
			if cause := errors.Unwrap(each[len(each)-1]); cause != nil {
				return cause.Error()
			}
		}
	}
	return err.Error()
}
