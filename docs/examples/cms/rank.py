"""What a model might send to run_code: the three pages that the others lead to most."""

import networkx  # type: ignore[import-untyped]
from code_helpers import analyze_graph, get_node_content

graph = analyze_graph("demo")
ranks = networkx.pagerank(graph)
for node_id in sorted(ranks, key=ranks.get, reverse=True)[:3]:
    node, components = graph.nodes[node_id], get_node_content(node_id)["components"]
    print(f"{ranks[node_id]:.2f} {node['title']} ({node['content_category']}), components: {len(components)}")
