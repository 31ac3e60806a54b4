"""The CMS, for code in a box. It knows no token: sandbox adds that on the way out."""

import os
from typing import Any, TypedDict, cast
from urllib.parse import quote

import networkx  # type: ignore[import-untyped]
import requests  # type: ignore[import-untyped]


class Node(TypedDict):
    node_id: str
    title: str
    content_category: str


class Relationship(TypedDict):
    from_node_id: str
    to_node_id: str
    relationship_type: str


class Content(TypedDict):
    components: list[dict[str, Any]]


def _get(*path: str) -> object:
    url = "/".join([os.environ["FASTAPI_URL"], *(quote(name, safe="") for name in path)])
    response = requests.get(url, timeout=10)
    response.raise_for_status()
    return response.json()


def get_nodes(session_id: str) -> list[Node]:
    return cast(list[Node], _get("session", session_id, "nodes"))


def get_relationships(session_id: str) -> list[Relationship]:
    return cast(list[Relationship], _get("session", session_id, "relationships"))


def get_node_content(node_id: str) -> Content:
    return cast(Content, _get("nodes", node_id, "content"))


def analyze_graph(session_id: str) -> networkx.DiGraph:
    """Gives a graph keyed by node_id, whose nodes and edges have the API's fields as attributes."""
    graph = networkx.DiGraph()
    graph.add_nodes_from((node["node_id"], node) for node in get_nodes(session_id))
    graph.add_edges_from((link["from_node_id"], link["to_node_id"], link) for link in get_relationships(session_id))
    return graph
