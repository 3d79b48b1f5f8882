package conformance

import (
	"context"
	"errors"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// tree is what a model showed at one moment.
type tree struct {
	// params is in tree order, and holds a duplicate twice. Those that could
	// not be read have errUnread.
	params  []datamodel.Param
	objects []datamodel.Name
	// unlisted are the parameters that have a value but are not among the names.
	unlisted []string
	schema   map[string]datamodel.Node
}

var errUnread = errors.New("left out of a read of the whole tree")

func survey(ctx context.Context, model *datamodel.Model) (*tree, error) {
	everything := []string{""}
	names, err := model.Names(ctx, "", false)
	if err != nil {
		return nil, err
	}
	nodes, err := model.Schema(ctx, "")
	if err != nil {
		return nil, err
	}
	t := &tree{schema: make(map[string]datamodel.Node, len(nodes))}
	for _, node := range nodes {
		t.schema[node.Path] = node
	}
	for _, name := range names {
		if datamodel.Path(name.Path).IsObject() {
			t.objects = append(t.objects, name)
		}
	}
	values, listed := map[string]string{}, map[string]bool{}
	err = model.Describe(ctx, everything, func(p *datamodel.Param) {
		t.params = append(t.params, *p)
		listed[p.Path] = true
	})
	err = errors.Join(err, model.Get(ctx, everything, func(p *datamodel.Param) {
		values[p.Path] = p.Value
		if !listed[p.Path] {
			t.unlisted = append(t.unlisted, p.Path)
		}
	}))
	for i := range t.params {
		p := &t.params[i]
		var read bool
		if p.Value, read = values[p.Path]; !read {
			p.Err = errUnread
		}
	}
	return t, err
}

// instances lists the objects whose generic path is the given one.
func (t *tree) instances(generic string) (found []datamodel.Name) {
	for _, object := range t.objects {
		if datamodel.Path(object.Path).Generic() == generic {
			found = append(found, object)
		}
	}
	return found
}

func (t *tree) param(path string) *datamodel.Param {
	for i := range t.params {
		if t.params[i].Path == path {
			return &t.params[i]
		}
	}
	return nil
}

// parentOf returns the path of the object that holds an object.
func parentOf(object string) string {
	parent, _ := datamodel.Path(object).Split()
	return parent
}
