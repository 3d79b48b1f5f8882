package client

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/xmpptest"
)

func nested(depth int) string {
	return strings.Repeat("<a>", depth-1) + "<a/>" + strings.Repeat("</a>", depth-1)
}

func sized(size int) string { return "<a>" + strings.Repeat("x", size-len("<a></a>")) + "</a>" }

func TestFrames(t *testing.T) {
	const tricky = `<a b='/>' c="'>"><![CDATA[</a>]]]><b/>x>y</a >`
	for _, test := range []struct {
		stream string
		// want has the frames, with "-" for one that is dropped.
		want string
		end  error
	}{
		{" <a/>\r\n\t<b></b></stream:stream><c/>", "<a/>|<b></b>|", errClosed},
		{tricky + "<c/>", tricky + "|<c/>|", errClosed},
		{nested(maxDepth) + nested(maxDepth+1) + "<c/>", nested(maxDepth) + "|-|<c/>|", errClosed},
		{sized(maxSize) + sized(maxSize+1) + "<c/>", sized(maxSize) + "|-|<c/>|", errClosed},
		{sized(maxDroppedSize) + sized(maxDroppedSize+1), "-|", errOversized},
		{"<a><b>", "", errClosed},
		{"<a/>text", "<a/>|", errNotXMPP},
		{"<a><!-- no --></a>", "", errRestricted},
		{"<!DOCTYPE a [<!ENTITY b 'c'>]>", "", errRestricted},
		{"<?php ?>", "", errRestricted},
	} {
		frames := framer{source: strings.NewReader(xmpptest.Header + test.stream)}
		_, err := frames.header()
		var got strings.Builder
		for err == nil {
			var frame []byte
			if frame, err = frames.element(); err == nil && frame == nil {
				frame = []byte("-")
			}
			if err == nil {
				got.WriteString(string(frame) + "|")
			}
		}
		if got.String() != test.want || !errors.Is(err, test.end) {
			t.Errorf("%.80s: got %.80s and %v, want %.80s and %v", test.stream, &got, err, test.want, test.end)
		}
	}
}

func (e Element) depth() (depth int) {
	for _, child := range e.Children {
		depth = max(depth, child.depth())
	}
	return depth + 1
}

// FuzzStream checks the limits, and that encoding/xml agrees on where each element ends.
func FuzzStream(f *testing.F) {
	f.Add([]byte(xmpptest.Header + xmpptest.ConnectionRequest("acs@a/b", "box@a/c", "u", "p&amp;") + " <presence/></stream:stream>"))
	f.Add([]byte(xmpptest.Header + `<stream:error><x:y xmlns:x="z" a='>'/><![CDATA[<]]></stream:error>` + nested(maxDepth)))
	f.Fuzz(func(t *testing.T, stream []byte) {
		frames := framer{source: bytes.NewReader(stream)}
		header, err := frames.header()
		for err == nil {
			var frame []byte
			frame, err = frames.element()
			element, parseErr := parse(header, frame)
			if len(frame) > maxSize || element.depth() > maxDepth {
				t.Fatalf("a frame of %d bytes and depth %d", len(frame), element.depth())
			}
			if parseErr != nil {
				continue
			}
			decoder := xml.NewDecoder(bytes.NewReader(frame))
			_, _ = decoder.Token() // The next two calls fail if this does.
			skipErr := decoder.Skip()
			if _, end := decoder.Token(); skipErr != nil || !errors.Is(end, io.EOF) {
				t.Fatalf("%q is not one element: %v, %v", frame, skipErr, end)
			}
		}
	})
}
