package acs

import (
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

func TestProvisioningThatBreaksOffIsTakenUpAgain(t *testing.T) {
	file := filepath.Join(t.TempDir(), "acs.db")
	configure := func(c *Config) { c.Provision, c.Database = true, file }
	synctest.Test(t, func(t *testing.T) {
		b := start(t, configure)
		for range 2 { // The second BOOTSTRAP follows a factory reset.
			b.open("A", "box", "0 BOOTSTRAP")
			bodyOf[*soap.SetParameterValues](t, b.open("A", "box").post(nil))
			b.stop()

			b = start(t, configure)
			c := b.open("A", "box", "1 BOOT")
			bodyOf[*soap.SetParameterValues](t, c.post(nil))
			c.finish(&soap.SetParameterValuesResponse{})
			b.open("A", "box", "2 PERIODIC").finish(nil)
		}
	})
}

func TestBoxThatRefusesCredentialsIsNotAskedInEverySession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := start(t, func(c *Config) { c.Provision = true })
		for range 2 {
			c := b.open("A", "box", "0 BOOTSTRAP")
			bodyOf[*soap.SetParameterValues](t, c.post(nil))
			c.finish(soap.Faultf(soap.RequestDenied, "no"))
			b.open("A", "box", "2 PERIODIC").finish(nil)
		}
	})
}
