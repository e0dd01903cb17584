"""The instances that a library offers. buildcfg itself knows no op."""

from buildcfg.inputs.catalog.instances import Catalog, Family, Instance, Op
from buildcfg.inputs.catalog.loading import load_catalog, shipped_catalog_path

__all__ = ["Catalog", "Family", "Instance", "Op", "load_catalog", "shipped_catalog_path"]
