package kafka

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/topology"
)

const maxTopicLength = 249

func checkTopic(name string) error {
	valid := name != "" && name != "." && name != ".." && len(name) <= maxTopicLength
	for _, c := range name {
		valid = valid && (c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '.' || c == '_' || c == '-')
	}
	if !valid {
		return fmt.Errorf(`%.80q cannot be a topic's name; use up to %d letters, digits, ".", "_" and "-"`, name, maxTopicLength)
	}
	return nil
}

func checkTopicSetting(config *setting.Config, setting, name string) error {
	if err := checkTopic(name); err != nil && !topology.HasSecret(name) {
		return config.Errorf(setting, "%v", err)
	}
	return nil
}

func topicError(topic string, err error) error {
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return fmt.Errorf("there is no topic %q; create it, or correct the name (%w)", topic, err)
	}
	return fmt.Errorf("topic %q: %w", topic, err)
}
