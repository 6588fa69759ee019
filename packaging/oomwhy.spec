# rpmbuild -tb oomwhy-VERSION.tar.gz, with a tarball that scripts/make-tarball has made.

# Enterprise Linux 9 has no libcgroup, and 8 may lack its headers. The plugin reads the same files without it.
%bcond_with libcgroup

Name:           oomwhy
Version:        @VERSION@

# The release and the dependency are needed before the source is unpacked.
%global describe_slurm tar -xOf %{_sourcedir}/%{name}-%{version}.tar.gz %{name}-%{version}/packaging/describe-slurm | sh -s
%global slurm_release %(%{describe_slurm} release)
%global slurm_library %(%{describe_slurm} rpm-requires)
%global slurm_headers %(%{describe_slurm} rpm-build-requires)
# oomwhy-call links libslurm, which only a Slurm that came from a package can be required for.
%global __requires_exclude ^libslurm[.]so

Release:        1.slurm%{slurm_release}%{?dist}
Summary:        Explains why a Slurm job ran out of memory
License:        MIT
Group:          Applications/System
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  cmake >= 3.16
BuildRequires:  fmt-devel
BuildRequires:  gcc-c++
BuildRequires:  libarchive-devel
BuildRequires:  libstdc++-static
BuildRequires:  make
BuildRequires:  pcre2-devel
BuildRequires:  pkgconfig
%if "%{slurm_headers}" != ""
BuildRequires:  %{slurm_headers}
%endif
%if %{with libcgroup}
BuildRequires:  libcgroup-devel
Recommends:     libcgroup
%endif
%if "%{slurm_library}" != ""
Requires:       %{slurm_library}
%endif

%description
A Slurm plugin, a library and a command. They tell the owner of a job what was
killed, which limit was reached, and how much memory to ask for next time.
Installing the package does not turn the plugin on.

%prep
%setup -q

%build
%{?set_build_flags}
cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo -DBUILD_TESTING=OFF \
    -DCMAKE_INSTALL_PREFIX=%{_prefix} -DCMAKE_INSTALL_LIBDIR=%{_lib} \
    -DCMAKE_INSTALL_LIBEXECDIR=%{_libexecdir} -DCMAKE_INSTALL_SO_NO_EXE=0 -DOOMWHY_LIBCGROUP=%{with libcgroup}
cmake --build build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install build

%post -p /sbin/ldconfig

%postun -p /sbin/ldconfig

%files
%{_bindir}/oomwhy
%{_bindir}/oomwhy-mail
%{_libdir}/liboomwhy.so*
%{_libdir}/slurm/spank_oomwhy.so
%{_libexecdir}/oomwhy
%{_libdir}/cmake/oomwhy
%{_libdir}/pkgconfig/oomwhy.pc
%{_includedir}/oomwhy
%{_datadir}/oomwhy
%{_datadir}/bash-completion/completions/oomwhy
%{_mandir}/man[138]/*oomwhy*
%doc %{_datadir}/doc/oomwhy

%changelog
* Wed Dec 30 2026 The oomwhy authors - @VERSION@-1
- See CHANGELOG.md.
