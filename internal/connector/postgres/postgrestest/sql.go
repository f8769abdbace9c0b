package postgrestest

import (
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// SQL is Run, and fails the test on an error.
func (s *Server) SQL(t testing.TB, statements string) []string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	rows, err := s.Run(ctx, statements)
	if err != nil {
		t.Fatalf("%s: %v", statements, err)
	}
	return rows
}

// Run runs statements in a session of their own, and returns the rows of the
// last. A row is its values as text, or NULL, joined by "|". Times are in UTC.
func (s *Server) Run(ctx context.Context, statements string) (rows []string, err error) {
	conn, err := s.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, statements).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, err
	}
	for _, row := range results[len(results)-1].Rows {
		texts := make([]string, len(row))
		for i, value := range row {
			if texts[i] = string(value); value == nil {
				texts[i] = "NULL"
			}
		}
		rows = append(rows, strings.Join(texts, "|"))
	}
	return rows, nil
}

// Connect opens a session as User, for a test that holds a transaction open.
func (s *Server) Connect(ctx context.Context) (*pgconn.PgConn, error) {
	return pgconn.Connect(ctx, s.URL+"?sslmode=disable&timezone=UTC")
}
