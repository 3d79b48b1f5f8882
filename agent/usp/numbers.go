package usp

import "maps"

// rowNumbers is the stored section. It gives each controller and role its row for good
// (R-ARC.8), whatever its place in the file. One that has left the file keeps its
// entry, so that no other inherits the settings that are stored under its number.
type rowNumbers struct {
	Controllers map[string]uint32 `json:"controllers,omitempty"`
	Roles       map[string]uint32 `json:"roles,omitempty"`
}

// withRowsOf returns a copy that has a number for all that config names.
func (n rowNumbers) withRowsOf(config *Config) rowNumbers {
	var ids []string
	for _, controller := range config.Controllers {
		ids = append(ids, controller.ID)
	}
	return rowNumbers{Controllers: withNumbers(n.Controllers, ids), Roles: withNumbers(n.Roles, config.roleNames())}
}

func withNumbers(known map[string]uint32, names []string) map[string]uint32 {
	numbers := map[string]uint32{}
	maps.Copy(numbers, known)
	var last uint32
	for _, number := range numbers {
		last = max(last, number)
	}
	for _, name := range names {
		if numbers[name] == 0 {
			last++
			numbers[name] = last
		}
	}
	return numbers
}
