package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// A Post is the path of a call over HTTPS, whose arguments are a Q and whose reply is an R.
type Post[Q, R any] string

// Handler returns what answers the call.
func (p Post[Q, R]) Handler(do func(ctx context.Context, q Q) (R, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var q Q
		// Only once the body is read to its end does the context follow the connection.
		args, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxMessage))
		if err == nil {
			err = json.Unmarshal(args, &q)
		}
		if err != nil {
			Fail(w, Errorf(ErrUsage, "the arguments of %s: %v", p, err))
		} else if reply, err := Encode(do(r.Context(), q)); err != nil {
			Fail(w, err)
		} else {
			_, _ = w.Write(reply) // the caller has gone
		}
	})
}

// Call makes the call at a host.
func (p Post[Q, R]) Call(ctx context.Context, c *http.Client, host string, q Q) (reply R, err error) {
	args, err := json.Marshal(q)
	if err != nil {
		return reply, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+host+string(p), bytes.NewReader(args))
	if err != nil {
		return reply, err
	}
	response, err := c.Do(request)
	if inner, ok := errors.AsType[*url.Error](err); ok {
		return reply, inner.Err
	}
	defer response.Body.Close()
	if err := Failure(response); err != nil {
		return reply, err
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, MaxMessage))
	if err == nil {
		err = json.Unmarshal(answer, &reply)
	}
	if err != nil {
		return reply, fmt.Errorf("the reply to %s: %w", p, err)
	}
	return reply, nil
}

// Fail answers a request with an error.
func Fail(w http.ResponseWriter, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusUnprocessableEntity)
	_ = json.NewEncoder(w).Encode(Portable(err)) // the caller has gone
}

// Failure returns the error that a response carries, with its code, or nil.
func Failure(r *http.Response) error {
	if r.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	var e Error
	if json.NewDecoder(io.LimitReader(r.Body, 64<<10)).Decode(&e) != nil || e.Text == "" {
		e.Text = "it answered " + r.Status
	}
	return &e
}
