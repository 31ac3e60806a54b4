package sdk

import (
	"context"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"sandbox/core/sdk/pluginpb"
)

// PluginName is the name under which a host dispenses a [pluginpb.PluginClient].
const PluginName = "language"

// PluginSet ties the protocol to go-plugin. A host passes nil.
func PluginSet(impl Plugin) plugin.PluginSet {
	return plugin.PluginSet{PluginName: &grpcPlugin{impl: impl}}
}

type grpcPlugin struct {
	plugin.NetRPCUnsupportedPlugin
	impl Plugin
}

func (p *grpcPlugin) GRPCServer(_ *plugin.GRPCBroker, s *grpc.Server) error {
	pluginpb.RegisterPluginServer(s, &server{impl: p.impl})
	return nil
}

func (*grpcPlugin) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return pluginpb.NewPluginClient(conn), nil
}

type server struct {
	pluginpb.UnimplementedPluginServer
	impl Plugin
}

func (s *server) Describe(ctx context.Context, _ *pluginpb.DescribeRequest) (*Description, error) {
	description, err := s.impl.Describe(ctx)
	if err != nil {
		return nil, err
	}
	return &Description{
		ProtocolVersion: ProtocolVersion,
		Version:         description.GetVersion(),
		Languages:       description.GetLanguages(),
	}, nil
}

func (s *server) Inspect(ctx context.Context, req *InspectRequest) (*Facts, error) {
	return s.impl.Inspect(ctx, req)
}

func (s *server) Plan(ctx context.Context, req *PlanRequest) (*RunPlan, error) {
	return s.impl.Plan(ctx, req)
}
