package bulkdata

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/internal/sample"
	"github.com/stbagent/stbagent/internal/httpclient"
)

const (
	enablePath   = datamodel.RootPath + "BulkData.Enable"
	profilesPath = datamodel.RootPath + "BulkData.Profile."

	minInterval   = 10 // seconds
	maxProfiles   = 8
	maxReferences = 64
	maxQuery      = 8
	// maxParameters is what the ACS is promised: so many fit in maxBytes at 90 bytes each.
	maxParameters = 2000

	unixEpoch = "Unix-Epoch"
	iso8601   = "ISO-8601"
	none      = "None"
)

// setting is a stored parameter of a profile, declared and read from one place.
type setting struct {
	// object is empty or a child of the profile.
	object, name, factory string
	spec                  datamodel.Spec
}

type settingID int

const (
	enable settingID = iota
	profileName
	retained
	protocol
	encodingType
	interval
	timeReference
	fieldSeparator
	rowSeparator
	escapeCharacter
	csvFormat
	csvTimestamp
	jsonFormat
	jsonTimestamp
	collectorURL
	username
	password
	compression
	method
	useDate
	retryEnable
	retryWait
	retryMultiplier
	persist
	settingCount
)

func settings() *[settingCount]setting {
	boolean := datamodel.Spec{Type: datamodel.Boolean}
	// The first choice is the default.
	choice := func(object, name string, values ...string) setting {
		return setting{object, name, values[0], datamodel.Spec{Enum: values}}
	}
	number := func(kind datamodel.Type, low, high int64) datamodel.Spec {
		return datamodel.Spec{Type: kind, Range: &datamodel.Range{Min: low, Max: high}}
	}
	separator := datamodel.Spec{Check: checkSeparator}
	return &[...]setting{
		enable:          {"", "Enable", "false", boolean},
		profileName:     {"", "Name", "", datamodel.Spec{MaxLength: 255}},
		retained:        {"", "NumberOfRetainedFailedReports", "0", number(datamodel.Int, -1, math.MaxInt32)},
		protocol:        choice("", "Protocol", "HTTP"),
		encodingType:    choice("", "EncodingType", "JSON", "CSV"),
		interval:        {"", "ReportingInterval", "86400", number(datamodel.UnsignedInt, minInterval, math.MaxUint32)},
		timeReference:   {"", "TimeReference", datamodel.UnknownTime, datamodel.Spec{Type: datamodel.DateTime}},
		fieldSeparator:  {"CSVEncoding", "FieldSeparator", ",", separator},
		rowSeparator:    {"CSVEncoding", "RowSeparator", "\r\n", separator},
		escapeCharacter: {"CSVEncoding", "EscapeCharacter", `"`, separator},
		csvFormat:       choice("CSVEncoding", "ReportFormat", "ParameterPerColumn", perRow),
		csvTimestamp:    choice("CSVEncoding", "RowTimestamp", unixEpoch, iso8601, none),
		jsonFormat:      choice("JSONEncoding", "ReportFormat", hierarchy, "NameValuePair"),
		jsonTimestamp:   choice("JSONEncoding", "ReportTimestamp", unixEpoch, iso8601, none),
		collectorURL:    {"HTTP", "URL", "", datamodel.Spec{MaxLength: 2048, Check: checkURL}},
		username:        {"HTTP", "Username", "", datamodel.Spec{MaxLength: 256}},
		password:        {"HTTP", "Password", "", datamodel.Spec{MaxLength: 256, Secret: true}},
		compression:     choice("HTTP", "Compression", none, "GZIP"),
		method:          choice("HTTP", "Method", "POST", "PUT"),
		useDate:         {"HTTP", "UseDateHeader", "true", boolean},
		retryEnable:     {"HTTP", "RetryEnable", "false", boolean},
		retryWait:       {"HTTP", "RetryMinimumWaitInterval", "5", number(datamodel.UnsignedInt, 1, 65535)},
		retryMultiplier: {"HTTP", "RetryIntervalMultiplier", "2000", number(datamodel.UnsignedInt, 1000, 65535)},
		persist:         {"HTTP", "PersistAcrossReboot", "false", datamodel.Spec{Type: datamodel.Boolean, Check: refuseTrue}},
	}
}

// Declare is a datamodel.Part.
func (r *Reporter) Declare(device *datamodel.Object) {
	device.Object("BulkData", func(o *datamodel.Object) {
		o.Setting("Enable", datamodel.Spec{Type: datamodel.Boolean}, "false", nil)
		o.String("Status", r.status())
		o.Uint("MinReportingInterval", minInterval)
		o.String("Protocols", "HTTP")
		o.String("EncodingTypes", "CSV,JSON")
		o.Bool("ParameterWildCardSupported", true)
		o.Int("MaxNumberOfProfiles", maxProfiles)
		o.Int("MaxNumberOfParameterReferences", maxParameters)
		aliases := &datamodel.Writer{Check: r.checkAliasesDiffer}
		o.StoredTable("Profile", datamodel.TableSpec{MaxRows: maxProfiles}, func(row *datamodel.Object, number uint32) {
			row.Setting("Alias", datamodel.Spec{MaxLength: 64, Check: checkAlias}, ownAlias(number), aliases)
			declareProfile(row)
		})
	})
}

func declareProfile(row *datamodel.Object) {
	all := settings()
	declare := func(o *datamodel.Object, object string) {
		for _, s := range all {
			if s.object == object {
				o.Setting(s.name, s.spec, s.factory, nil)
			}
		}
	}
	declare(row, "")
	row.StoredTable("Parameter", datamodel.TableSpec{MaxRows: maxReferences}, func(o *datamodel.Object, _ uint32) {
		declareReference(o, checkReference)
		o.Setting("Exclude", datamodel.Spec{Type: datamodel.Boolean}, "false", nil)
	})
	for _, object := range []string{"CSVEncoding", "JSONEncoding"} {
		row.Object(object, func(o *datamodel.Object) { declare(o, object) })
	}
	row.Object("HTTP", func(o *datamodel.Object) {
		declare(o, "HTTP")
		o.String("CompressionsSupported", "GZIP")
		o.String("MethodsSupported", "POST,PUT")
		o.StoredTable("RequestURIParameter", datamodel.TableSpec{MaxRows: maxQuery}, func(o *datamodel.Object, _ uint32) {
			declareReference(o, checkQueryReference)
		})
	})
}

func declareReference(o *datamodel.Object, check func(string) error) {
	o.Setting("Name", datamodel.Spec{MaxLength: 64}, "", nil)
	o.Setting("Reference", datamodel.Spec{MaxLength: 256, Check: check}, "", nil)
}

func checkReference(path string) error {
	return sample.CheckPath(cmp.Or(path, datamodel.RootPath))
}

func checkQueryReference(path string) error {
	if strings.HasSuffix(path, ".") || strings.Contains(path, "*") {
		return errors.New("expected one parameter, without wildcards")
	}
	return checkReference(path)
}

func checkURL(text string) (err error) {
	if text != "" {
		_, err = httpclient.ParseURL(text)
	}
	return err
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

func ownAlias(number uint32) string { return "cpe-" + strconv.FormatUint(uint64(number), 10) }

func checkAlias(alias string) error {
	if alias == "" || alias[0]|0x20 < 'a' || alias[0]|0x20 > 'z' {
		return errors.New("an alias begins with a letter")
	}
	return nil
}

func (r *Reporter) checkAliasesDiffer(changes []datamodel.Change) (rejection datamodel.Rejection) {
	aliases := map[string]string{}
	for _, number := range r.Model.StoredRows(profilesPath) {
		path := rowPath(profilesPath, number) + "Alias"
		aliases[path] = cmp.Or(r.stored(path), ownAlias(number))
	}
	refuse := func(change datamodel.Change, detail string) {
		rejection = append(rejection, &datamodel.Error{Path: change.Path, Reason: datamodel.BadValue, Detail: detail})
	}
	for _, change := range changes {
		if strings.HasPrefix(change.Value, "cpe-") && change.Value != aliases[change.Path] {
			refuse(change, "only the box assigns aliases that begin with cpe-")
			return rejection
		}
		aliases[change.Path] = change.Value
	}
	for _, change := range changes {
		for path, alias := range aliases {
			if alias == change.Value && path != change.Path {
				refuse(change, "another profile has this alias")
				break
			}
		}
	}
	return rejection
}
