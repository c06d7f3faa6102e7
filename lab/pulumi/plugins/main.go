// One binary for three Pulumi plugins. The name that it is started under picks which.
package main

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"strings"

	kubernetes "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"
)

// The engine asks for a schema only to generate code, so a name is enough.
func getSchema(name string) []byte { return []byte(`{"name":"` + name + `"}`) }

// The engine warns when a plugin is older than its SDK, so this one claims the version in its directory's name.
func installedVersion(name string) string {
	return strings.TrimPrefix(filepath.Base(filepath.Dir(os.Args[0])), "resource-"+name+"-v")
}

func main() {
	switch name := filepath.Base(os.Args[0]); name {
	case "pulumi-language-nodejs":
		serveLanguage()
	case "pulumi-resource-openstack":
		serveOpenStack(context.Background())
	case "pulumi-resource-kubernetes":
		kubernetes.Serve("kubernetes", installedVersion("kubernetes"), getSchema("kubernetes"), nil)
	default:
		log.Fatalf("no plugin is named %s", name)
	}
}
