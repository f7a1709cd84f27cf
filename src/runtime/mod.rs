//! Skills at run time: the registry, prompts, the MCP server and scripts.
