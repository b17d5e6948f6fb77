package llmtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// A Request is one for a message.
type Request struct {
	// Body is the whole of it, as it was sent.
	Body   string      `json:"-"`
	Header http.Header `json:"-"`

	Model     string
	MaxTokens int `json:"max_tokens"`
	Stream    bool
	System    Content
	Messages  []Message
	Tools     []struct {
		Name   string
		Schema object `json:"input_schema"`
	}
	ToolChoice   struct{ Type string } `json:"tool_choice"`
	OutputConfig struct {
		Format *struct {
			Type   string
			Schema object
		}
	} `json:"output_config"`
}

// A Message is one turn.
type Message struct {
	Role    string
	Content Content
}

// Content is blocks, or a string that stands for one.
type Content []Block

// A Block is text, thinking, a call or its result.
type Block struct {
	Type, Text, Signature, ID, Name string
	Input                           any
	ToolUseID                       string `json:"tool_use_id"`
	IsError                         bool   `json:"is_error"`
	Content                         Content
}

// UnmarshalJSON reads either form.
func (c *Content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]Block)(c))
	}
	*c = Content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

// String is the text, with that of any results.
func (c Content) String() string {
	var texts []string
	for _, b := range c {
		texts = append(texts, b.Text+b.Content.String())
	}
	return strings.Join(texts, "\n")
}

// Last is the last message: a prompt, or the results of calls.
func (r Request) Last() Content { return r.Messages[len(r.Messages)-1].Content }

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// validate applies the rules that the API documents.
func (r Request) validate() error {
	switch {
	case r.Model == "" || r.MaxTokens < 1 || len(r.Messages) == 0:
		return errors.New("model, max_tokens and messages are required")
	case !r.Stream:
		return errors.New("this stand-in only streams")
	case r.Messages[0].Role != "user" || r.Messages[len(r.Messages)-1].Role == "assistant":
		return errors.New("messages must start and end with the user's")
	case r.ToolChoice.Type != "" && len(r.Tools) == 0:
		return errors.New("tool_choice needs tools")
	}
	for _, tool := range r.Tools {
		if !toolName.MatchString(tool.Name) || tool.Schema["type"] != "object" {
			return fmt.Errorf("tool %q needs a plain name, and the schema of an object", tool.Name)
		}
	}
	if format := r.OutputConfig.Format; format != nil {
		if format.Type != "json_schema" || format.Schema == nil {
			return errors.New("output_config.format needs the type json_schema, and a schema")
		} else if err := validateSchema(format.Schema); err != nil {
			return fmt.Errorf("output_config.format.schema: %w", err)
		}
	}
	var awaited []string
	for i, m := range r.Messages {
		var err error
		if awaited, err = m.validate(awaited); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return nil
}

// validate takes the ids of the calls that the message must answer, and returns those of its own.
func (m Message) validate(awaited []string) (calls []string, err error) {
	if len(m.Content) == 0 {
		return nil, errors.New("content must not be empty")
	}
	for _, b := range m.Content {
		_, isObject := b.Input.(object)
		switch at := slices.Index(awaited, b.ToolUseID); {
		case b.Type == "tool_result" && (at < 0 || m.Role != "user"):
			return nil, fmt.Errorf("tool_result %q answers no tool_use of the previous message", b.ToolUseID)
		case b.Type == "tool_result":
			awaited = slices.Delete(awaited, at, at+1)
		case len(awaited) > 0:
			return nil, fmt.Errorf("the tool_result of %v must come first", awaited)
		case b.Type == "text" && strings.TrimSpace(b.Text) == "":
			return nil, errors.New("text blocks must not be blank")
		case b.Type == "thinking" && b.Signature != signature:
			return nil, errors.New("a thinking block must come back with its signature")
		case b.Type == "tool_use" && (!isObject || m.Role != "assistant"):
			return nil, errors.New("a tool_use is the assistant's, and its input an object")
		case b.Type == "tool_use":
			calls = append(calls, b.ID)
		}
	}
	if len(awaited) > 0 {
		return nil, fmt.Errorf("tool_use %v has no tool_result", awaited)
	}
	return calls, nil
}

// validateSchema refuses what structured outputs do not support.
func validateSchema(schema object) error {
	unsupported := []string{"oneOf", "not", "minimum", "maximum", "multipleOf", "minLength", "maxLength", "maxItems"}
	for _, keyword := range unsupported {
		if schema[keyword] != nil {
			return fmt.Errorf("%s is not supported", keyword)
		}
	}
	if schema["type"] == "object" && schema["additionalProperties"] != false {
		return errors.New("additionalProperties must be false for an object")
	} else if schema["anyOf"] != nil && (schema["type"] != nil || schema["properties"] != nil) {
		return errors.New("anyOf cannot stand beside type or properties")
	}
	parts, _ := schema["anyOf"].([]any)
	properties, _ := schema["properties"].(object)
	for _, property := range properties {
		parts = append(parts, property)
	}
	for _, part := range append(parts, schema["items"]) {
		if inner, ok := part.(object); ok {
			if err := validateSchema(inner); err != nil {
				return err
			}
		}
	}
	return nil
}
