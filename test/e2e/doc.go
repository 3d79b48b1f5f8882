// Package e2e tests the built programs as their users run them, on loopback
// and in network namespaces of the tests' own.
package e2e
