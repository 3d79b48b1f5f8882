// Package layout tests the rules of docs/architecture.md, and the manual's links.
package layout
