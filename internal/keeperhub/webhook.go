package keeperhub

import (
	"errors"
	"regexp"
	"strings"
)

var workflowID = regexp.MustCompile(`^[\w-]{1,100}$`)

// WebhookURL is where a workflow is triggered, given a key of the one kind that the route takes.
func WebhookURL(base, workflow, key string) (string, error) {
	switch {
	case !workflowID.MatchString(workflow):
		return "", errors.New("a KeeperHub workflow is named by its id, the last part of its page's URL")
	case strings.HasPrefix(key, "kh_"):
		return "", errors.New("that is a kh_ key, an organisation's, which KeeperHub's webhook route refuses: " +
			"set KH_WEBHOOK_KEY to a user's webhook key, which starts with wfb_")
	case !strings.HasPrefix(key, "wfb_"):
		return "", errors.New("set KH_WEBHOOK_KEY to a user's webhook key, which starts with wfb_")
	}
	u, err := parseBase(base)
	if err != nil {
		return "", err
	}
	return u.JoinPath("api/workflows", workflow, "webhook").String(), nil
}
