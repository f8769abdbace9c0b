// Send writes made-up clicks to Kafka, a hundred a second, until it is stopped.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func main() {
	broker := flag.String("broker", "localhost:9092", "a broker's address")
	topic := flag.String("topic", "clicks", "the topic, which is created if the broker allows that")
	flag.Parse()
	client, err := kgo.NewClient(kgo.SeedBrokers(*broker), kgo.DefaultProduceTopic(*topic), kgo.AllowAutoTopicCreation(), kgo.RecordDeliveryTimeout(10*time.Second))
	if err != nil {
		log.Fatal(err)
	}
	pages, agents := []string{"/", "/pricing?ref=mail", "/docs/", "/docs"}, []string{"Firefox", "Safari", "Chrome", "ExampleBot"}
	for now := range time.Tick(10 * time.Millisecond) {
		click := fmt.Sprintf(`{"at":%q,"url":"https://shop.example%s","agent":%q}`, now.Format(time.RFC3339), pages[rand.N(len(pages))], agents[rand.N(len(agents))])
		client.Produce(context.Background(), kgo.StringRecord(click), func(_ *kgo.Record, err error) {
			if err != nil {
				log.Fatal(err)
			}
		})
	}
}
