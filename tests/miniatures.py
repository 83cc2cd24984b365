"""Small simulated datasets in the public datasets' own layouts."""

import itertools
import struct
import zipfile
import zlib

import h5py
import numpy as np
from signals import noise, tone


def signal(length, *, kind, seed):
    """A tone whose frequency tells the class, in noise."""
    return 0.01 * noise(length, seed) + 0.05 * tone(length, 0.03 + 0.06 * kind)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def zip_folder(folder, path, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder.parent))
    return path


def rar_bytes(members):
    """A RAR 4 archive of stored members. No free program writes RAR."""

    def block(kind, flags, body):
        header = struct.pack("<BHH", kind, flags, 7 + len(body)) + body
        return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

    blocks = [b"Rar!\x1a\x07\x00", block(0x73, 0, bytes(6))]
    for name, content in members.items():
        sizes = struct.pack("<IIBII", len(content), len(content), 2, zlib.crc32(content), 1 << 28)
        fields = struct.pack("<BBHI", 20, 0x30, len(name), 0x20)
        blocks.append(block(0x74, 0x8000, sizes + fields + name.encode()) + content)
    return b"".join([*blocks, block(0x7B, 0x4000, b"")])


def dronedetect(folder, *, models=("AIR", "MP1"), modes=("ON",), runs=2, length=4096):
    prefixes = {"MP1": "MA1", "MP2": "MAV"}
    conditions = {"CLEAN": "00", "BLUE": "01", "WIFI": "10", "BOTH": "11"}
    mode_codes = {"ON": "00", "HO": "01", "FY": "10"}
    grid = itertools.product(conditions, models, modes, range(runs))
    for seed, (condition, model, mode, run) in enumerate(grid):
        name = (
            f"{prefixes.get(model, model)}_{conditions[condition]}{mode_codes[mode]}_{run:02}.dat"
        )
        samples = signal(length + run, kind=models.index(model), seed=seed)
        write(folder / condition / f"{model}_{mode}" / name, samples.tobytes())
    return folder


DRONERF_FOLDERS = {
    "00000": "Background RF activites",
    "10000": "Bepop drone",
    "10001": "Bepop drone",
    "10100": "AR drone",
    "11000": "Phantom drone",
}


def dronerf_values(code, band, segment, length):
    kind = sorted(set(DRONERF_FOLDERS.values())).index(DRONERF_FOLDERS.get(code, "AR drone"))
    samples = signal(length // 2, kind=kind, seed=[int(code), ord(band), segment])
    return np.rint(2000 * samples.view(np.float32))


def dronerf(folder, *, codes=tuple(DRONERF_FOLDERS), segments=2, length=4096, rar=False):
    for code, band in itertools.product(codes, "LH"):
        archive = folder / DRONERF_FOLDERS.get(code, "Other") / f"RF Data_{code}_{band}"
        members = {
            f"{archive.name}/{code}{band}_{segment}.csv": (
                ",".join(map("{:f}".format, dronerf_values(code, band, segment, length))) + "\n"
            ).encode()
            for segment in range(segments)
        }
        if rar:
            write(archive.with_suffix(".rar"), rar_bytes(members))
        else:
            for name, content in members.items():
                write(archive.parent / name, content)
    return folder


def dronerfa_file(path, *, kind=0, length=4096, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    channels = [signal(length, kind=kind, seed=[seed, channel]) for channel in (0, 1)]
    with h5py.File(path, "w", userblock_size=512) as file:
        for channel, samples in enumerate(channels):
            for name, part in (("I", samples.real), ("Q", samples.imag)):
                data = part[None].astype(np.float64)
                file.create_dataset(f"RF{channel}_{name}", data=data, compression="gzip")
    return channels


NOISY_CLASSES = ("DJI", "FutabaT14", "FutabaT7", "Graupner", "Noise", "Taranis", "Turnigy")


def noisy_drone_rf(folder, *, version, count=14, length=2048, snrs_db=(-20, 30)):
    import torch

    rows = [f"{index},{name},{index},1" for index, name in enumerate(NOISY_CLASSES)]
    write(folder / "class_stats.csv", "\n".join([",class,class_int,count", *rows]).encode())
    targets = torch.arange(count) % len(NOISY_CLASSES)
    snrs = torch.tensor(snrs_db, dtype=torch.int32)[torch.arange(count) // 7 % len(snrs_db)]
    samples = np.array([signal(length, kind=int(y), seed=i) for i, y in enumerate(targets)])
    planes = torch.from_numpy(np.stack([samples.real, samples.imag], axis=1))
    if version == 1:
        extras = {"x_spec": torch.zeros(count, 2, 4, 4), "duty_cycle": torch.ones(count)}
        torch.save({"x_iq": planes, "y": targets, "snr": snrs, **extras}, folder / "dataset.pt")
        return samples
    for index, (x, y, snr) in enumerate(zip(planes, targets, snrs, strict=True)):
        name = f"IQdata_sample{index}_target{y}_snr{snr}.pt"
        torch.save({"x_iq": x.clone(), "y": y.clone(), "snr": np.int32(snr)}, folder / name)
    return samples


def rfuav_xml(center_hz):
    fields = {"Drone": "wrong", "DataType": "Complex Float", "CenterFrequency": f"{center_hz:.3f}"}
    fields |= {"SampleRate": "100000000", "ScaleFactor": "60"}
    body = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
    return f'<?xml version="1.0"?><SignalHoundIQFile>{body}</SignalHoundIQFile>'.encode()
