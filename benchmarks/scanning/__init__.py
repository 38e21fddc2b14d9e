"""Benchmarks of the calls around the scores, each on a folder of meshes and through gRPC."""
