"""The console's own TLS certificate, signed by an authority of its own that a phone can be told to trust.

The authority may vouch only for this machine's names and for private addresses, so its key cannot fake a public site.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from ipaddress import ip_address, ip_network
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from doorface_trainer.site.local_files import save

# An iPhone refuses a server's certificate that lasts more than 825 days.
SERVER_LIFE, AUTHORITY_LIFE = timedelta(days=800), timedelta(days=20 * 365)
RENEW_BEFORE = timedelta(days=400)
# A board's clock may be ahead of the phone's.
BACKDATED = timedelta(days=2)
PRIVATE = tuple(map(ip_network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "127.0.0.0/8")))
_USES = ("digital_signature", "content_commitment", "key_encipherment", "data_encipherment", "key_agreement")
_NO_USE = dict.fromkeys((*_USES, "key_cert_sign", "crl_sign", "encipher_only", "decipher_only"), False)


@dataclass(frozen=True)
class _Signed:
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey


def own_certificate(folder: Path, hosts: Sequence[str]) -> tuple[Path, bytes]:
    """Returns a PEM file with the server's certificate and key, and the authority's certificate in DER.

    Each is made anew only when it must be, since browsers remember it.
    """
    names = list(dict.fromkeys(filter(None, map(_general_name, hosts))))
    domains = [each for each in names if isinstance(each, x509.DNSName)]
    authority, server = _read(folder / "authority.pem"), _read(folder / "server.pem")
    if not authority or not _may_vouch_for(authority.certificate, domains):
        authority = _write(folder / "authority.pem", _new_authority(domains))
    if not server or not _suits(server.certificate, authority.certificate, names):
        _write(folder / "server.pem", _new_server(authority, names))
    return folder / "server.pem", authority.certificate.public_bytes(serialization.Encoding.DER)


def _general_name(host: str) -> x509.GeneralName | None:
    """None for a public address, which the authority may not vouch for."""
    try:
        address = ip_address(host)
    except ValueError:
        return x509.DNSName(host) if host.isascii() else None
    return x509.IPAddress(address) if any(address in network for network in PRIVATE) else None


def _is_current(certificate: x509.Certificate) -> bool:
    now = datetime.now(timezone.utc)
    return certificate.not_valid_before_utc <= now < certificate.not_valid_after_utc - RENEW_BEFORE


def _may_vouch_for(authority: x509.Certificate, domains: Sequence[x509.DNSName]) -> bool:
    """Its start is not looked at, so that a clock that is behind after a power cut does not cost the phones' trust."""
    permitted = authority.extensions.get_extension_for_class(x509.NameConstraints).value.permitted_subtrees or []
    return datetime.now(timezone.utc) < authority.not_valid_after_utc and all(each in permitted for each in domains)


def _suits(server: x509.Certificate, authority: x509.Certificate, names: Sequence[x509.GeneralName]) -> bool:
    covered = server.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return server.issuer == authority.subject and _is_current(server) and all(each in covered for each in names)


def _new_authority(domains: Sequence[x509.DNSName]) -> _Signed:
    key = ec.generate_private_key(ec.SECP256R1())
    title = f"doorface {x509.SubjectKeyIdentifier.from_public_key(key.public_key()).digest.hex()[:8]}"
    builder = (
        _builder(title, key, AUTHORITY_LIFE)
        .issuer_name(_named(title))
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(x509.KeyUsage(**_NO_USE | {"key_cert_sign": True, "crl_sign": True}), critical=True)
        .add_extension(x509.NameConstraints([*domains, *map(x509.IPAddress, PRIVATE)], None), critical=True)
    )
    return _Signed(builder.sign(key, hashes.SHA256()), key)


def _new_server(authority: _Signed, names: Sequence[x509.GeneralName]) -> _Signed:
    key = ec.generate_private_key(ec.SECP256R1())
    builder = (
        _builder("doorface console", key, SERVER_LIFE)
        .issuer_name(authority.certificate.subject)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.key.public_key()), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.KeyUsage(**_NO_USE | {"digital_signature": True}), critical=True)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
    )
    return _Signed(builder.sign(authority.key, hashes.SHA256()), key)


def _builder(title: str, key: ec.EllipticCurvePrivateKey, life: timedelta) -> x509.CertificateBuilder:
    start = datetime.now(timezone.utc) - BACKDATED
    return (
        x509.CertificateBuilder()
        .subject_name(_named(title))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + life)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
    )


def _named(title: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, title)])


def _read(path: Path) -> _Signed | None:
    with suppress(FileNotFoundError, ValueError):
        key = serialization.load_pem_private_key(content := path.read_bytes(), None)
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        return _Signed(x509.load_pem_x509_certificate(content), key)
    return None


def _write(path: Path, signed: _Signed) -> _Signed:
    pem = serialization.Encoding.PEM
    key = signed.key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    save(path, signed.certificate.public_bytes(pem) + key)
    return signed
