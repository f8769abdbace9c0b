//go:build toolchains

package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/shamal-stream/shamal/internal/connector/postgres/postgrestest"
)

const clickstreamFile = "examples/clickstream/topology.yaml"

var buildClickstream sync.Once

// clickstream is the example, with a topic and a database of its own. Ten clicks are a second of its time.
type clickstream struct {
	*kafkaProject
	database *postgrestest.Server
	random   *rand.Rand
	sent     int
	// truth is by page and minute.
	truth map[string]int
}

const clicksEpoch = 1_600_000_020 // A whole minute.

func newClickstream(t *testing.T) *clickstream {
	buildClickstream.Do(func() {
		_, _ = inRepo(t, "env", "DATABASE_URL=postgres://me@localhost/db", shamalBinary, "test", clickstreamFile)
	})
	c := &clickstream{kafkaProject: newKafkaProject(t, 4, ""), database: postgrestest.New(t), random: rand.New(rand.NewPCG(6, 6)), truth: map[string]int{}}
	schema, err := os.ReadFile(filepath.Join(repoRoot, "examples", "clickstream", "schema.sql"))
	c.must(err)
	c.database.SQL(t, string(schema))
	return c
}

func (c *clickstream) run(settings ...string) *job {
	args := []string{filepath.Join(repoRoot, clickstreamFile), "--data-dir=data"}
	for _, setting := range append(settings, "spouts.clicks.config.brokers="+c.broker.Address, "spouts.clicks.config.topics="+c.in, "spouts.clicks.config.group="+c.in) {
		args = append(args, "--set="+setting)
	}
	command := c.command(args...)
	command.Env = append(os.Environ(), "DATABASE_URL="+c.database.URL)
	return c.launch(command)
}

// send makes clicks that are out of order by up to 9 s, which is within the example's lag.
func (c *clickstream) send(count int) {
	var records []*kgo.Record
	for range count {
		at, page, agent := int64(clicksEpoch+c.sent/10+c.random.IntN(10)), fmt.Sprint("/p", c.random.IntN(20)), "Firefox"
		if c.random.IntN(10) == 0 {
			agent = "ExampleBot"
		} else {
			c.truth[fmt.Sprint(page, " ", at/60*60)]++
		}
		records = append(records, c.click(c.random.IntN(c.partitions), at, page+[]string{"", "/", "?ref=a"}[c.random.IntN(3)], agent))
	}
	c.broker.Produce(c, records...)
}

func (c *clickstream) click(partition int, at int64, path, agent string) *kgo.Record {
	c.sent++
	value := fmt.Appendf(nil, `{"at":%q,"url":"https://shop.example%s","agent":%q}`, time.Unix(at, 0).Format(time.RFC3339), path, agent)
	return &kgo.Record{Topic: c.in, Partition: int32(partition), Value: value}
}

// finish closes every minute with a crawler's click in each partition, and returns the views counted too often.
func (c *clickstream) finish(j *job) (surplus int) {
	c.Helper()
	for partition := range c.partitions {
		c.broker.Produce(c, c.click(partition, int64(clicksEpoch+c.sent), "/", "ExampleBot"))
	}
	c.awaitCommitted(j, c.sent)
	j.await("every minute's row", func() bool {
		return c.database.SQL(c, "SELECT count(*) FROM page_views")[0] == strconv.Itoa(len(c.truth))
	})
	j.signalGroup(syscall.SIGINT)
	j.wantExit(0) // A dead letter would make it 3.
	for _, row := range c.database.SQL(c, "SELECT page || ' ' || extract(epoch FROM minute)::bigint || '=' || views FROM page_views") {
		key, text, _ := strings.Cut(row, "=")
		views, _ := strconv.Atoi(text)
		if c.truth[key] == 0 || views < c.truth[key] {
			c.Errorf("%s has %d views, and the truth is %d", key, views, c.truth[key])
		}
		surplus += views - c.truth[key]
	}
	return surplus
}

func TestClickstreamIsExactAcrossAStopAndAChangeOfTasks(t *testing.T) {
	t.Parallel()
	c := newClickstream(t)
	c.send(5300)
	j := c.run()
	c.awaitCommitted(j, c.sent)
	c.send(5000)
	j.signalGroup(syscall.SIGINT)
	j.wantExit(0)
	c.send(5000)
	if surplus := c.finish(c.run("workers=3", "bolts.per_minute.parallelism=5", "bolts.enrich.parallelism=1")); surplus != 0 {
		t.Errorf("%d views were counted twice", surplus)
	}
}

func TestClickstreamLosesNothingToKilledWorkersAndAMinuteWithoutPostgres(t *testing.T) {
	t.Parallel()
	c := newClickstream(t)
	j := c.run()
	c.send(3000)
	j.await("a row", func() bool { return c.database.SQL(c, "SELECT count(*) FROM page_views")[0] != "0" })
	c.database.Crash()
	kills := 0
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(100 * time.Millisecond) {
		if c.send(50); c.random.IntN(50) == 0 {
			j.kill(c.random.IntN(2))
			kills++
		}
	}
	j.wantLog("unavailable")
	c.database.Start(t)
	c.send(3000)
	j.kill(c.random.IntN(2))
	surplus := c.finish(j)
	t.Logf("%d clicks, %d kills, %d views counted twice", c.sent, kills+1, surplus)
}
