package soap_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

const unitUUID = "11111111-1111-5111-8111-111111111111"

func TestModuleMessagesAreValidAndReadBack(t *testing.T) {
	for _, message := range []soap.Message{
		&soap.ChangeDUState{CommandKey: "k", Operations: []soap.Operation{
			{Type: soap.InstallOperation, URL: "http://files.test/a?b&c", Username: "u", Password: "<p>", ExecutionEnvRef: "Device.SoftwareModules.ExecEnv.1."},
			{Type: soap.UpdateOperation},
			{Type: soap.UninstallOperation, UUID: unitUUID, Version: "1"},
		}},
		&soap.ChangeDUStateResponse{},
		&soap.DUStateChangeComplete{CommandKey: "k", Results: []soap.OperationResult{
			{UUID: unitUUID, CurrentState: "Failed", FaultCode: soap.UnknownUnit, FaultString: "none"},
			{UUID: unitUUID, CurrentState: "Installed", Version: "2", Resolved: true},
		}},
		&soap.DUStateChangeCompleteResponse{},
		&soap.AutonomousTransferComplete{FileType: "1 Firmware Upgrade Image", IsDownload: true, TransferURL: "dvb://1.2.3"},
		&soap.AutonomousTransferCompleteResponse{},
	} {
		encoded := soap.Encode(soap.Envelope{Version: soap.V12, ID: "1", Body: message})
		reference.ValidateEnvelopes(t, encoded)
		if decoded, err := soap.Decode(encoded, soap.CPELimits()); err != nil || !reflect.DeepEqual(decoded.Body, message) {
			t.Errorf("got %+v, %v from %s", decoded.Body, err, encoded)
		}
	}
}

func TestOperationsAreReadInEachForm(t *testing.T) {
	decode := func(operations string) (soap.Envelope, error) {
		return soap.Decode([]byte(`<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:c="urn:dslforum-org:cwmp-1-2" `+
			`xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><s:Body><c:ChangeDUState>`+operations+`</c:ChangeDUState></s:Body></s:Envelope>`), soap.CPELimits())
	}
	const uuid = "<UUID>" + unitUUID + "</UUID>"
	want := &soap.ChangeDUState{Operations: []soap.Operation{{Type: soap.UninstallOperation, UUID: unitUUID}}}
	for _, form := range []string{
		`<Operations i:type="c:UninstallOpStruct">` + uuid + `</Operations>`,
		`<Operations><UninstallOpStruct>` + uuid + `</UninstallOpStruct></Operations>`,
		`<Operations><OperationStruct i:type="c:UninstallOpStruct">` + uuid + `</OperationStruct></Operations>`,
	} {
		if got, err := decode(form); err != nil || !reflect.DeepEqual(got.Body, want) {
			t.Errorf("%s gave %+v, %v", form, got.Body, err)
		}
	}
	for _, form := range []string{"", "<Operations/>", "<Operations>" + uuid + "</Operations>"} {
		if _, err := decode(form); !errors.As(err, new(*soap.ArgumentError)) {
			t.Errorf("%q gave %v", form, err)
		}
	}
}
