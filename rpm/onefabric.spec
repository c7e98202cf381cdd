# './dev rpm' builds and lints this on Debian.  It has not met RHEL or AlmaLinux.

# Hosts of other distributions and guests run our scripts too.
%undefine __brp_mangle_shebangs
# Both packages have the hosts' programs, and a machine may have both packages.
%global _build_id_links none
# A front-end only sends 'host' on, and so needs no libvirt.
%global __requires_exclude_from ^%{_libexecdir}/onefabric/remotes/onefabric/[^/]*/host$
%global units %{_prefix}/lib/systemd/system

Name:           onefabric
Version:        0.1.0
Release:        1%{?dist}
Summary:        GPU fabrics for OpenNebula: the front-end's part
License:        Apache-2.0
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  autoconf
BuildRequires:  automake
BuildRequires:  gcc
BuildRequires:  glibc-static
BuildRequires:  http-parser-devel
BuildRequires:  libcsv-devel
BuildRequires:  make
BuildRequires:  pkgconfig(glib-2.0) >= 2.68
BuildRequires:  pkgconfig(jansson) >= 2.13
BuildRequires:  pkgconfig(libcrypto)
BuildRequires:  pkgconfig(libcurl)
BuildRequires:  pkgconfig(libmicrohttpd) >= 0.9.72
BuildRequires:  pkgconfig(libprotobuf-c)
BuildRequires:  pkgconfig(libssh) >= 0.9
BuildRequires:  pkgconfig(libvirt)
BuildRequires:  pkgconfig(libxml-2.0)
BuildRequires:  pkgconfig(smartcols)
BuildRequires:  protobuf-c-compiler
BuildRequires:  xmlrpc-c-devel
Requires:       diffutils
Requires:       findutils
Requires:       openssh-clients
Recommends:     openssh-server

%description
Gives each VM its NVSwitch partition and its tenant's VRF and PKey before it
starts, and takes them away when it stops. It has a command line, a REST API
and a web console.

Installing it changes nothing in OpenNebula; "onefabric setup" does.

%package host
Summary:        GPU fabrics for OpenNebula: each host's part
Requires:       diffutils
Requires:       dmidecode
Requires:       findutils
Requires:       openssh-clients
Requires(preun): util-linux
Recommends:     edk2-ovmf

%description host
The service that runs the Fabric Manager VM, and the programs that a host runs
where those that the front-end sends do not suit it.

%prep
%autosetup

%build
autoreconf --install
%configure --without-remotesdir --docdir=%{_docdir}/%{name}
%make_build

%install
%make_install
# The Enterprise edition may own these names, so the scriptlet makes them where they are free.
%{buildroot}%{_libexecdir}/onefabric/enterprise-names purge %{buildroot}

%post
if [ "$1" -gt 1 ] && [ -e /var/lib/one/remotes/onefabric ]; then
    echo "onefabric: run 'sudo onefabric setup' to give OpenNebula and its hosts the new programs."
fi

%preun
# Hosts that go on asking a program whose libraries are gone would refuse every VM with a GPU.
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl disable --now onefabricd.service || true
fi
if [ "$1" = 0 ] && [ -e /var/lib/one/remotes/onefabric ]; then
    onefabric setup --undo || echo "onefabric: some of setup could not be undone; see above." >&2
fi

%postun
if [ "$1" -gt 0 ] && [ -d /run/systemd/system ]; then
    systemctl daemon-reload && systemctl try-restart onefabricd.service || true
fi

%post host
%{_libexecdir}/onefabric/enterprise-names add
# For the GPU map, which the front-end writes as oneadmin.
if [ ! -d /etc/one/onefabric ] && getent passwd oneadmin >/dev/null; then
    install -d -m 750 -o oneadmin /etc/one/onefabric
fi

%preun host
if [ "$1" = 0 ]; then
    %{_libexecdir}/onefabric/enterprise-names purge
    # Without its programs an enforcing host would refuse every VM with a GPU.
    if [ -d /var/lib/one/onefabric ]; then
        setpriv --reuid="$(stat -c %%u /var/lib/one/onefabric)" sh -c 'echo off >/var/lib/one/onefabric/mode'
        echo "onefabric: this host's mode is now off."
    fi
fi

%postun host
if [ "$1" -gt 0 ] && [ -d /run/systemd/system ]; then
    systemctl daemon-reload && systemctl try-restart onefabric-restore.service || true
fi

%files
%license LICENSE
%doc %{_docdir}/%{name}
%{_bindir}/onefabric
%{_sbindir}/onefabricd
%{units}/onefabricd.service
%dir %{_libexecdir}/onefabric
%{_libexecdir}/onefabric/remotes
%{_datadir}/bash-completion/completions/onefabric
%{_datadir}/onefabric
%exclude %{_datadir}/onefabric/*fabricmanager*
%{_mandir}/man1/onefabric.1*
%{_mandir}/man5/onefabric.conf.5*
%{_mandir}/man8/onefabricd.8*

%files host
%license LICENSE
%{units}/onefabric-restore.service
%dir %{_libexecdir}/onefabric
%{_libexecdir}/onefabric/enterprise-names
%{_libexecdir}/onefabric/fabricmanager
%{_libexecdir}/onefabric/host
%dir %{_datadir}/onefabric
%{_datadir}/onefabric/*fabricmanager*
%{_mandir}/man8/opennebula-fabricmanager.8*

%changelog
* Fri Dec 25 2026 The onefabric project <onefabric@example.org> - 0.1.0-1
- See README.md.
