package api

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/valyala/bytebufferpool"
)

const (
	// The write deadline is for a piece of this size, so that it limits stalls and not large answers.
	writePieceBytes = 64 << 10
	lingerTimeout   = 2 * time.Second
)

type callerListener struct {
	net.Listener
	server *Server
}

func (l callerListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &callerConn{
		Conn: conn, writeTimeout: l.server.WriteTimeout,
		forget: context.AfterFunc(l.server.connections, func() { conn.Close() }),
	}, nil
}

// callerConn adds what fasthttp lacks for streams: a deadline on each write, and a way to notice a hang-up.
type callerConn struct {
	net.Conn
	writeTimeout time.Duration
	forget       func() bool

	// spoiled is set once watch has swallowed part of a pipelined request; the connection then cannot be reused.
	spoiled bool
	// linger is set when a response goes out before the request's body has all come in.
	linger atomic.Bool
	// While corked, writes gather in held, and go out with the next write after that.
	corked  bool
	held    *bytebufferpool.ByteBuffer
	scratch [64]byte

	mu       sync.Mutex
	watching bool
	woken    bool
}

func connOf(c *fiber.Ctx) *callerConn { return c.Context().Conn().(*callerConn) }

func (c *callerConn) Read(p []byte) (int, error) {
	if c.spoiled {
		return 0, io.EOF
	}
	return c.Conn.Read(p)
}

func (c *callerConn) Write(p []byte) (int, error) {
	data := p
	if c.corked || c.held != nil {
		if c.held == nil {
			c.held = bytebufferpool.Get()
		}
		if c.held.B = append(c.held.B, p...); c.corked {
			return len(p), nil
		}
		defer bytebufferpool.Put(c.held)
		data, c.held = c.held.B, nil
	}
	for piece := range slices.Chunk(data, writePieceBytes) {
		if err := c.SetWriteDeadline(time.Now().Add(c.writeTimeout)); err != nil {
			return 0, err
		}
		if _, err := c.Conn.Write(piece); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// bodyWriter sends each write to a response's body in one system call, however fasthttp's buffer splits it.
type bodyWriter struct {
	body io.Writer
	conn *callerConn
	// last leaves the write to go out with the end of the body, which fasthttp sends next.
	last bool
}

func (w *bodyWriter) Write(p []byte) (int, error) {
	w.conn.corked = true
	n, err := w.body.Write(p)
	if w.conn.corked = false; err == nil && !w.last {
		_, err = w.conn.Write(nil)
	}
	return n, err
}

// watch blocks until the caller hangs up, wake is called or the time comes (never, if zero).
func (c *callerConn) watch(until time.Time) (hungUp bool) {
	c.mu.Lock()
	if c.woken {
		c.woken = false
		c.mu.Unlock()
		return false
	}
	c.watching = true
	err := c.SetReadDeadline(until)
	c.mu.Unlock()

	for err == nil {
		if _, err = c.Conn.Read(c.scratch[:]); err == nil {
			c.spoiled = true
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watching = false
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// wake ends the watch under way, or else the next one.
func (c *callerConn) wake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.woken = !c.watching; c.watching {
		_ = c.SetReadDeadline(time.Unix(1, 0)) // fails only on a closed connection, which ends the watch too
	}
}

// Close first lets a caller who is still sending finish, if asked to. Closing on unread bytes
// resets the connection, and the caller would see that in place of the error that explains it.
func (c *callerConn) Close() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok && c.linger.Swap(false) && tcp.CloseWrite() == nil && tcp.SetReadDeadline(time.Now().Add(lingerTimeout)) == nil {
		_, _ = io.Copy(io.Discard, tcp)
	}
	c.forget()
	return c.Conn.Close()
}

// sendUntilClose streams a body to HTTP/1.0, which some proxies speak. It has no chunks, and fasthttp streams in no other way.
func sendUntilClose(c *fiber.Ctx, body io.WriterTo) error {
	c.Context().HijackSetNoResponse(true)
	c.Context().Hijack(func(net.Conn) {}) // returning closes the connection
	const untilClose = -2
	conn, header := connOf(c), &c.Response().Header
	header.SetContentLength(untilClose)
	header.Del(fiber.HeaderTransferEncoding)
	header.SetConnectionClose()
	if _, err := conn.Write(header.Header()); err != nil {
		return err
	}
	if _, err := body.WriteTo(conn); err != nil {
		return err
	}
	_, err := conn.Write(nil) // sends what waits for the end of a chunked body
	return err
}
