package providers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"sluice/internal/config"
	"sluice/providers/wire"
)

// ErrKeyRefused means that a provider does not accept the configured key.
var ErrKeyRefused = errors.New("the provider refused the API key")

const discoveryTimeout = 5 * time.Second

// notServed matches the models in a provider's list that no family can use, or that run unmetered searches.
var notServed = regexp.MustCompile(`rerank|moderation|whisper|tts|transcribe|realtime|dall-e|image|sora|veo|` +
	`^aqa|^babbage|^davinci|turbo-instruct|search|compound|:online`)

// contextPaths are where servers put a model's context size in their list. OpenAI's own list has none.
var contextPaths = []string{"meta.n_ctx", "max_model_len", "context_length", "context_window", "max_context_length", "max_input_tokens"}

// Listing is a model that a provider says it serves.
type Listing struct {
	Name string
	// ContextTokens is 0 if the provider did not say.
	ContextTokens int
}

// Discover asks the provider which models it serves.
func (p *Provider) Discover(ctx context.Context) ([]Listing, error) {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	clientConfig, transport := openai.DefaultConfig(""), &listTransport{provider: p}
	clientConfig.BaseURL, clientConfig.HTTPClient = p.address("", "").String(), transport
	list, err := openai.NewClientWithConfig(clientConfig).ListModels(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the models of provider %s: %w", p.Name, discoveryError(err))
	}
	contexts := map[string]int{}
	for entry := range gjson.GetBytes(transport.body.Bytes(), "data").Values() {
		for _, size := range gjson.GetMany(entry.Raw, contextPaths...) {
			contexts[entry.Get("id").Str] = wire.Tightest(contexts[entry.Get("id").Str], int(size.Int()))
		}
	}
	var listings []Listing
	for _, model := range list.Models {
		if name := strings.TrimPrefix(model.ID, "models/"); config.IsName(name) && !notServed.MatchString(name) {
			listings = append(listings, Listing{Name: name, ContextTokens: contexts[model.ID]})
		}
	}
	slices.SortFunc(listings, func(a, b Listing) int { return cmp.Compare(a.Name, b.Name) })
	return listings, nil
}

// discoveryError leaves out the provider's own words, which can quote the key.
func discoveryError(err error) error {
	var status int
	if apiErr, ok := errors.AsType[*openai.APIError](err); ok {
		status = apiErr.HTTPStatusCode
	} else if requestErr, ok := errors.AsType[*openai.RequestError](err); ok {
		status = requestErr.HTTPStatusCode
	} else {
		return err
	}
	if status == http.StatusUnauthorized {
		return ErrKeyRefused
	}
	return fmt.Errorf("it answered HTTP %d", status)
}

// CataloguedModels lists the models that providers of this kind usually serve.
func (p *Provider) CataloguedModels() []string {
	return slices.Sorted(maps.Keys(catalogue()[p.dialect.catalogue]))
}

// listTransport sends go-openai's request with the provider's own headers, and follows no redirect with them.
// It keeps the response's body, since go-openai's types drop the context sizes.
type listTransport struct {
	provider *Provider
	body     bytes.Buffer
}

func (t *listTransport) Do(request *http.Request) (*http.Response, error) {
	request.Header = t.provider.header
	if t.provider.Kind == kindAnthropic {
		request.URL.RawQuery = "limit=1000" // Anthropic pages its list
	}
	response, err := t.provider.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	_, err = t.body.ReadFrom(io.LimitReader(response.Body, maxAnswerBytes))
	response.Body = io.NopCloser(bytes.NewReader(t.body.Bytes()))
	return response, err
}
