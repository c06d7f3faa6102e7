package main

import (
	"context"
	"log"

	"github.com/hashicorp/terraform-plugin-mux/tf5to6server"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/proto"
	bridge "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/tfbridge"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	"github.com/pulumi/pulumi/pkg/v3/resource/provider"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/terraform-provider-openstack/terraform-provider-openstack/v3/openstack"
)

// The state holds only a hash of userData. Unlike the official plugin, this bridge would copy that hash
// into the inputs, for ignoreChanges and on refresh, and so replace every server.
type keepsUserData struct{ rpc.ResourceProviderServer }

func (p keepsUserData) Diff(ctx context.Context, request *rpc.DiffRequest) (*rpc.DiffResponse, error) {
	request.IgnoreChanges = nil // the engine has already put the old inputs in their place
	return p.ResourceProviderServer.Diff(ctx, request)
}

func (p keepsUserData) Update(ctx context.Context, request *rpc.UpdateRequest) (*rpc.UpdateResponse, error) {
	request.IgnoreChanges = nil
	return p.ResourceProviderServer.Update(ctx, request)
}

func (p keepsUserData) Read(ctx context.Context, request *rpc.ReadRequest) (*rpc.ReadResponse, error) {
	response, err := p.ResourceProviderServer.Read(ctx, request)
	if old := request.GetInputs().GetFields()["userData"]; old != nil && response.GetInputs().GetFields() != nil {
		response.Inputs.Fields["userData"] = old
	}
	return response, err
}

func serveOpenStack(ctx context.Context) {
	server, err := tf5to6server.UpgradeServer(ctx, openstack.Provider().GRPCProvider)
	if err != nil {
		log.Fatal(err)
	}
	info := tfbridge.ProviderInfo{
		P:            proto.New(ctx, server),
		Name:         "openstack",
		Version:      installedVersion("openstack"),
		MetadataInfo: &tfbridge.MetadataInfo{Data: tfbridge.ProviderMetadata(nil)},
		Resources:    map[string]*tfbridge.ResourceInfo{},
		DataSources:  map[string]*tfbridge.DataSourceInfo{},

		EnableAccuratePFBridgePreview: true, // nested paths in replaceOnChanges need a detailed diff
	}
	for name, token := range resources {
		info.Resources["openstack_"+name] = &tfbridge.ResourceInfo{Tok: tokens.Type("openstack:" + token)}
	}
	for name, token := range lookups {
		info.DataSources["openstack_"+name] = &tfbridge.DataSourceInfo{Tok: tokens.ModuleMember("openstack:" + token)}
	}
	info.Resources["openstack_compute_servergroup_v2"].Fields = map[string]*tfbridge.SchemaInfo{
		"policies": {Name: "policies", MaxItemsOne: tfbridge.True()},
	}
	info.SetAutonaming(255, "-")
	err = provider.Main("openstack", func(host *provider.HostClient) (rpc.ResourceProviderServer, error) {
		bridged, err := bridge.NewProviderServer(ctx, host, info, bridge.ProviderMetadata{PackageSchema: getSchema("openstack")})
		return keepsUserData{bridged}, err
	})
	if err != nil {
		log.Fatal(err)
	}
}
