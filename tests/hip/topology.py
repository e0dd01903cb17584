"""The folder in which AMD's kernel driver describes a machine: node 0 is the CPU, then the GPUs."""

from buildcfg.inputs.targets import TARGETS

COMPUTE_UNITS, MEMORY_BYTES = 64, 1 << 34

# Values of hsakmttypes.h.
_SYSTEM_MEMORY, _VISIBLE_VIDEO_MEMORY, _PCI_EXPRESS = 0, 1, 2
_GPU_DATA_CACHE = 0b1001
_DOORBELLS_OF_64_BITS, _SRAM_ECC = 2 << 12, 1 << 26


def write_topology(folder, chips):
    gpus = range(1, len(chips) + 1)
    files = {"generation_id": 1, "system_properties": {"platform_oem": 0}}
    files |= _node(0, {"cpu_cores_count": 2}, _SYSTEM_MEMORY, links=gpus)
    for node, chip in zip(gpus, chips, strict=True):
        caches = [{"level": level, "size": 32, "type": _GPU_DATA_CACHE} for level in (1, 2)]
        files |= _node(node, _gpu(node, chip), _VISIBLE_VIDEO_MEMORY, links=[0], caches=caches)
    for name, content in files.items():
        lines = (
            map("{} {}".format, content, content.values()) if type(content) is dict else [content]
        )
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(f"{line}\n" for line in lines))
    return folder


def _node(node, properties, heap, links, caches=()):
    parts = {
        "mem_banks": [{"heap_type": heap, "size_in_bytes": MEMORY_BYTES, "width": 64}],
        "caches": caches,
        "io_links": [
            {"type": _PCI_EXPRESS, "node_from": node, "node_to": other, "weight": 20, "flags": 1}
            for other in links
        ],
    }
    counts = {f"{kind}_count": len(entries) for kind, entries in parts.items()}
    files = {"gpu_id": node, "properties": properties | counts}
    for kind, entries in parts.items():
        files |= {f"{kind}/{index}/properties": entry for index, entry in enumerate(entries)}
    return {f"nodes/{node}/{name}": content for name, content in files.items()}


def _gpu(node, chip):
    target = TARGETS[chip]
    major, minor, step = int(chip[3:-2]), int(chip[-2], 16), int(chip[-1], 16)
    simds = target.wave // 16  # of a compute unit
    return {
        "gfx_target_version": major * 10000 + minor * 100 + step,
        "vendor_id": 0x1002,
        "device_id": 0x7400,
        "location_id": node << 8,
        "drm_render_minor": 127 + node,
        "capability": _DOORBELLS_OF_64_BITS | _SRAM_ECC * ("sramecc" in target.features),
        "wave_front_size": target.wave,
        "simd_per_cu": simds,
        "simd_count": simds * COMPUTE_UNITS,
        "max_waves_per_simd": 32 // simds,
        "array_count": 8,
        "simd_arrays_per_engine": 2,
        "cu_per_simd_array": COMPUTE_UNITS // 8,
        "max_slots_scratch_cu": 32,
        "lds_size_in_kb": 64,
        "num_cp_queues": 8,
        "num_xcc": 1,
        "max_engine_clk_fcompute": 2000,
        "fw_version": 2000,
    }
