"""Folders of depth images with a pose file each or one trajectory. Their layouts differ only in names."""
