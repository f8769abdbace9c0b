package postgres

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/shamal-stream/shamal/internal/connector/setting"
)

const (
	// farewell is how long a closing session has to cancel its statement and say goodbye.
	farewell = 500 * time.Millisecond
	// maxMessageSize leaves room for an error that quotes the largest value.
	maxMessageSize = 64 << 20
)

// blank overrides all that pgx would take from PG* variables and the home
// directory, and act on as it parses. With a password it reads no password file.
const blank = `host=unused port=1 user=unused password=unused dbname=unused connect_timeout=0 target_session_attrs=any
	sslmode=disable sslrootcert='' sslcert='' sslkey='' sslcertmode=allow sslnegotiation=postgres
	min_protocol_version=3.0 max_protocol_version=3.0 channel_binding=prefer require_auth=''`

// blankConfig exists because pgx takes only a config that it has parsed. No option
// turns PGSERVICE off, but another service overrides it, so a pipe gives an empty one.
func blankConfig() (*pgconn.Config, error) {
	if os.Getenv("PGSERVICE") == "" {
		return pgconn.ParseConfig(blank)
	}
	services, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer services.Close()
	_, err = writer.WriteString("[empty]\n")
	if err := errors.Join(err, writer.Close()); err != nil {
		return nil, err
	}
	return pgconn.ParseConfig(fmt.Sprintf("%s service=empty servicefile=/dev/fd/%d", blank, services.Fd()))
}

// session is one connection, and the sockets that pgx opens for it.
type session struct {
	*pgconn.PgConn
	hangUp context.CancelFunc
	// forms are those of the parameter types in oids.
	oids  []uint32
	forms []form
}

func connect(ctx context.Context, config *setting.Config, e *endpoint) (*session, error) {
	c, err := blankConfig()
	if err != nil {
		return nil, err
	}
	if c.TLSConfig, err = secure(config, e); err != nil {
		return nil, err
	}
	if e.sslMode == "prefer" {
		c.Fallbacks = []*pgconn.FallbackConfig{{Host: c.Host, Port: c.Port}}
	}
	c.User, c.Password, c.Database, c.ChannelBinding = e.user, e.password, e.database, e.channelBinding
	c.RuntimeParams = map[string]string{"application_name": e.application, "client_encoding": "UTF8", "TimeZone": "UTC"}
	c.MaxProtocolMessageBodyLen = maxMessageSize
	open, hangUp := context.WithCancel(context.Background())
	// The gate resolves the name, and is given it for a cancel request too, where pgx would give an IP address.
	c.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	c.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(open, cancel)()
		socket, err := config.Gate.DialContext(ctx, "tcp", e.address)
		if err == nil {
			context.AfterFunc(open, func() { socket.Close() })
		}
		return socket, err
	}
	conn, err := pgconn.ConnectConfig(ctx, c)
	if err != nil {
		hangUp()
		return nil, err
	}
	return &session{PgConn: conn, hangUp: hangUp}, nil
}

// secure gives each sslmode PostgreSQL's meaning. It reads the files each time, since they may be renewed or granted late.
func secure(config *setting.Config, e *endpoint) (*tls.Config, error) {
	c, err := config.TLS()
	if err != nil || e.sslMode == "disable" {
		return nil, err
	}
	if c.ServerName == "" {
		c.ServerName = e.host
	}
	c.InsecureSkipVerify = e.sslMode != "verify-full"
	if e.sslMode == "verify-ca" {
		c.VerifyConnection = func(state tls.ConnectionState) error {
			options := x509.VerifyOptions{Roots: c.RootCAs, Intermediates: x509.NewCertPool()}
			for _, certificate := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(certificate)
			}
			_, err := state.PeerCertificates[0].Verify(options)
			return err
		}
	}
	return c, nil
}

// close also ends the goroutine with which pgx, left alone, waits 15 s for a hung server.
func (s *session) close() {
	defer time.AfterFunc(farewell, s.hangUp).Stop()
	_ = s.Close(context.Background())
	<-s.CleanupDone()
	s.hangUp()
}
