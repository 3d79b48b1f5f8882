package bulkdata

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/httpclient"
)

const (
	objectPath = datamodel.RootPath + "BulkData."

	minInterval   = 10 // seconds
	maxProfiles   = 8
	maxReferences = 64
	maxQuery      = 8
	// maxParameters is what the ACS is told: so many fit in maxBytes at 90 bytes each.
	maxParameters = 2000

	unixEpoch = "Unix-Epoch"
	iso8601   = "ISO-8601"
	none      = "None"
)

// The settings of BulkData, of a profile, and of the rows in a profile's two tables.
var (
	enable = datamodel.BoolSetting("Enable", false)

	profileName   = datamodel.TextSetting("Name", datamodel.Spec{MaxLength: 255}, "")
	retained      = datamodel.NumberSetting("NumberOfRetainedFailedReports", datamodel.Between(-1, math.MaxInt32), 0)
	protocol      = datamodel.ChoiceSetting("Protocol", "HTTP")
	encodingType  = datamodel.ChoiceSetting("EncodingType", "JSON", "CSV")
	interval      = datamodel.DurationSetting("ReportingInterval", datamodel.Between(minInterval, math.MaxUint32), time.Second, 24*time.Hour)
	timeReference = datamodel.TimeSetting("TimeReference")

	fieldSeparator  = datamodel.TextSetting("CSVEncoding.FieldSeparator", datamodel.Spec{Check: checkSeparator}, ",")
	rowSeparator    = datamodel.TextSetting("CSVEncoding.RowSeparator", datamodel.Spec{Check: checkSeparator}, "\r\n")
	escapeCharacter = datamodel.TextSetting("CSVEncoding.EscapeCharacter", datamodel.Spec{Check: checkSeparator}, `"`)
	csvFormat       = datamodel.ChoiceSetting("CSVEncoding.ReportFormat", "ParameterPerColumn", perRow)
	csvTimestamp    = datamodel.ChoiceSetting("CSVEncoding.RowTimestamp", unixEpoch, iso8601, none)
	jsonFormat      = datamodel.ChoiceSetting("JSONEncoding.ReportFormat", hierarchy, "NameValuePair")
	jsonTimestamp   = datamodel.ChoiceSetting("JSONEncoding.ReportTimestamp", unixEpoch, iso8601, none)

	collectorURL    = datamodel.TextSetting("HTTP.URL", datamodel.Spec{MaxLength: 2048, Check: httpclient.CheckOptionalURL}, "")
	username        = datamodel.TextSetting("HTTP.Username", datamodel.Spec{MaxLength: 256}, "")
	password        = datamodel.TextSetting("HTTP.Password", datamodel.Spec{MaxLength: 256, Secret: true}, "")
	compression     = datamodel.ChoiceSetting("HTTP.Compression", none, "GZIP")
	method          = datamodel.ChoiceSetting("HTTP.Method", "POST", "PUT")
	useDate         = datamodel.BoolSetting("HTTP.UseDateHeader", true)
	retryEnable     = datamodel.BoolSetting("HTTP.RetryEnable", false)
	retryWait       = datamodel.DurationSetting("HTTP.RetryMinimumWaitInterval", datamodel.Between(1, math.MaxUint16), time.Second, 5*time.Second)
	retryMultiplier = datamodel.NumberSetting("HTTP.RetryIntervalMultiplier", datamodel.Between(1000, math.MaxUint16), 2000)

	referenceName = datamodel.TextSetting("Name", datamodel.Spec{MaxLength: 64}, "")
	reference     = datamodel.TextSetting("Reference", datamodel.Spec{MaxLength: 256, Check: checkReference}, "")
	exclude       = datamodel.BoolSetting("Exclude", false)
)

// Declare is a datamodel.Part.
func (r *Reporter) Declare(device *datamodel.Object) {
	device.Object("BulkData", func(o *datamodel.Object) {
		o.Settings(nil, enable)
		o.String("Status", r.status())
		o.Uint("MinReportingInterval", minInterval)
		o.String("Protocols", "HTTP")
		o.String("EncodingTypes", "CSV,JSON")
		o.Bool("ParameterWildCardSupported", true)
		o.Int("MaxNumberOfProfiles", maxProfiles)
		o.Int("MaxNumberOfParameterReferences", maxParameters)
		o.StoredTable("Profile", datamodel.TableSpec{MaxRows: maxProfiles}, declareProfile)
	})
}

func declareProfile(row *datamodel.Object, _ uint32) {
	row.Alias()
	row.Settings(nil, enable, profileName, retained, protocol, encodingType, interval, timeReference)
	row.StoredTable("Parameter", datamodel.TableSpec{MaxRows: maxReferences}, func(o *datamodel.Object, _ uint32) {
		o.Settings(nil, referenceName, reference, exclude)
	})
	row.Object("CSVEncoding", func(o *datamodel.Object) {
		o.Settings(nil, fieldSeparator, rowSeparator, escapeCharacter, csvFormat, csvTimestamp)
	})
	row.Object("JSONEncoding", func(o *datamodel.Object) { o.Settings(nil, jsonFormat, jsonTimestamp) })
	row.Object("HTTP", func(o *datamodel.Object) {
		o.Settings(nil, collectorURL, username, password, compression, method, useDate, retryEnable, retryWait, retryMultiplier)
		o.Setting("PersistAcrossReboot", datamodel.Spec{Type: datamodel.Boolean, Check: refuseTrue}, "false", nil)
		o.String("CompressionsSupported", "GZIP")
		o.String("MethodsSupported", "POST,PUT")
		o.StoredTable("RequestURIParameter", datamodel.TableSpec{MaxRows: maxQuery}, func(o *datamodel.Object, _ uint32) {
			oneParameter := reference
			oneParameter.Check = checkQueryReference
			o.Settings(nil, referenceName, oneParameter)
		})
	})
}

func checkReference(path string) error {
	return datamodel.Path(cmp.Or(path, datamodel.RootPath)).Check()
}

func checkQueryReference(path string) error {
	if p := datamodel.Path(path); p != "" && p.IsObject() || p.HasWildcard() {
		return errors.New("expected one parameter, without wildcards")
	}
	return checkReference(path)
}

// unescape accepts the spellings of TR-069 N.3.4, which an ACS may send as plain text.
func unescape(separator string) string {
	separator = strings.ReplaceAll(separator, "&#13;", "\r")
	separator = strings.ReplaceAll(separator, "&#10;", "\n")
	return strings.ReplaceAll(separator, "&quot;", `"`)
}

func checkSeparator(text string) error {
	if length := utf8.RuneCountInString(unescape(text)); length < 1 || length > 2 {
		return errors.New("expected one or two characters")
	}
	return nil
}

func refuseTrue(value string) error {
	if value == "true" {
		return errors.New("failed reports are kept in memory only")
	}
	return nil
}
