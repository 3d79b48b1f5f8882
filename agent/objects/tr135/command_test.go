package tr135

import "testing"

func TestACommandReadsFalseThoughItIsPublished(t *testing.T) {
	const output = "Components.AudioOutput.1."
	b := newBox(t, nil, Config{})
	b.mustPublish(output + "CancelMute=false")
	taken := b.claim(output)
	if err := b.set(output+"CancelMute", "true"); err != nil || len(*taken) != 1 {
		t.Fatalf("the player got %v: %v", *taken, err)
	}
	b.expect(output, "CancelMute=false")

	// A write hook may echo every value that it takes.
	b.mustPublish(output + "CancelMute=true")
	b.expect(output, "CancelMute=false")
}
