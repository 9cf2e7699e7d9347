package cache

import (
	"context"
	"fmt"

	"github.com/fsclock/fsclock/settle/store"
)

// Pin keeps the result with a Result.Key, and its parts, whatever the caps. It
// fails with store.ErrNotFound if the local store does not have that result.
func (c *Cache) Pin(ctx context.Context, key store.Key) error {
	if !c.enabled() {
		return errDisabled
	}
	_, err := c.dir.Result(ctx, key)
	if err == nil {
		err = c.dir.Pin(ctx, key)
	}
	if err != nil {
		return fmt.Errorf("cannot pin result %s: %w", key, err)
	}
	c.narrator.Pinned(key, true)
	return nil
}

// Unpin leaves a result to the caps again.
func (c *Cache) Unpin(ctx context.Context, key store.Key) error {
	if !c.enabled() {
		return errDisabled
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := c.dir.Unpin(key); err != nil {
		return fmt.Errorf("cannot unpin result %s: %w", key, err)
	}
	c.narrator.Pinned(key, false)
	return nil
}
