package acs

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite" // the driver
)

const (
	applicationID = 0x53544241 // "STBA"
	schemaVersion = 1
)

const schema = `
CREATE TABLE boxes (
	oui TEXT NOT NULL, product_class TEXT NOT NULL, serial TEXT NOT NULL,
	address TEXT NOT NULL, request_url TEXT NOT NULL, software_version TEXT NOT NULL,
	request_username TEXT NOT NULL, request_password TEXT NOT NULL,
	PRIMARY KEY (serial, product_class, oui)
) WITHOUT ROWID;
CREATE TABLE events (
	id INTEGER PRIMARY KEY,
	event TEXT NOT NULL, time INTEGER NOT NULL, serial TEXT NOT NULL,
	product_class TEXT NOT NULL, oui TEXT NOT NULL, command_key TEXT NOT NULL
);`

// openDatabase opens or creates the file at path, or a database in memory if
// path is empty.
func openDatabase(path string, indexed bool) (*sql.DB, error) {
	source := ":memory:"
	if path != "" {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		source = (&url.URL{Scheme: "file", Path: absolute}).String() + "?_pragma=busy_timeout(5000)"
		// It will hold connection request passwords, and SQLite would let everyone read it.
		if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			file.Close()
		} else if !errors.Is(err, os.ErrExist) {
			return nil, err
		} else if err := inspect(source + "&mode=ro"); err != nil {
			return nil, err
		}
	}
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // a second connection would be a second database in memory
	if err := prepare(db, indexed); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// inspect refuses a file that is not ours, on a connection that cannot change it.
func inspect(source string) error {
	db, err := sql.Open("sqlite", source)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = isBlank(db)
	return err
}

func isBlank(db *sql.DB) (bool, error) {
	var application, version, objects int
	err := db.QueryRow(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &version, &objects)
	switch {
	case err != nil:
		return false, err
	case application == 0 && version == 0 && objects == 0:
		return true, nil
	case application != applicationID:
		return false, errors.New("it belongs to another program")
	case version != schemaVersion:
		return false, fmt.Errorf("it has schema version %d, and this stblab knows only version %d", version, schemaVersion)
	}
	return false, nil
}

func prepare(db *sql.DB, indexed bool) error {
	blank, err := isBlank(db)
	if err != nil {
		return err
	}
	script := "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; BEGIN;"
	if blank {
		script += fmt.Sprintf("%s PRAGMA application_id = %d; PRAGMA user_version = %d;", schema, applicationID, schemaVersion)
	}
	if indexed {
		script += "CREATE INDEX IF NOT EXISTS events_by_event ON events (event, time, serial);"
	} else {
		script += "DROP INDEX IF EXISTS events_by_event;"
	}
	_, err = db.Exec(script + "COMMIT;")
	return err
}
