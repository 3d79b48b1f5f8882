package trust

import (
	"fmt"
	"os"
)

// Files holds the paths that a section of the configuration gives as ca_file,
// cert_file and key_file. Each may be empty.
type Files struct {
	Section              string
	CA, Certificate, Key string
}

// Load is New with the certificates and the key read from files.
func Load(files Files, options Options) (*Trust, error) {
	var err error
	if options.CA, err = ReadFile(files.Section+".ca_file", files.CA); err != nil {
		return nil, err
	}
	if options.Certificate, err = ReadFile(files.Section+".cert_file", files.Certificate); err != nil {
		return nil, err
	}
	if options.Key, err = ReadFile(files.Section+".key_file", files.Key); err != nil {
		return nil, err
	}
	loaded, err := New(options)
	if err != nil {
		return nil, fmt.Errorf("%[1]s.ca_file, %[1]s.cert_file or %[1]s.key_file: %w", files.Section, err)
	}
	return loaded, nil
}

// ReadFile reads a PEM file for Options, or nothing if path is empty. Its error
// begins with the name of the setting that gave the path.
func ReadFile(setting, path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	// An empty CA file would otherwise select the system's roots.
	if len(content) == 0 {
		return nil, fmt.Errorf("%s: %s is empty; expected PEM", setting, path)
	}
	return content, nil
}
