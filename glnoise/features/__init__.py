"""Descriptions of the nodes, made on the host and without any label."""
