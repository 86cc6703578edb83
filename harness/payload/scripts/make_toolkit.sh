#!/bin/bash
# bash make_toolkit.sh VERSION ARCH: lay include/ and libraries/*.c out as CANN is, in out/toolkit.tar.
set -eu
version=$1 arch=$2
home=Ascend/ascend-toolkit/$version
own=$home/$arch-linux
mkdir -p out Ascend/driver "$own/lib64" "$home"/{acllib,compiler,fwkacllib,opp,runtime,toolkit}

mv include "$own"
mv librecording.so "$own/lib64"
for source in libraries/*.c; do
    name=$(basename "$source" .c)
    # The loader takes the symbols of a filter from the library that it names.
    ${CC:-cc} -shared -fPIC "$source" -o "$own/lib64/$name" \
        -Wl,-soname,"$name",--filter,librecording.so,-rpath,'$ORIGIN'
done

ln -s "$version" Ascend/ascend-toolkit/latest
ln -s ascend-toolkit/latest Ascend/cann
[ "$arch" != aarch64 ] || ln -s aarch64-linux "$home/arm64-linux"
ln -s "$arch-linux"/{include,lib64} "$home"
for part in acllib compiler fwkacllib runtime; do
    ln -s ../{include,lib64} "$home/$part"
done

printf 'package_name=Ascend-cann-toolkit\nversion=%s\narch=%s\nos=linux\n' "$version" "$arch" \
    > "$own/ascend_toolkit_install.info"
for part in compiler opp runtime toolkit; do
    echo "Version=$version" > "$home/$part/version.info"
done
# Some builds read the driver's version only to print it.
echo Version=0.0.0 > Ascend/driver/version.info

cat > "$home/set_env.sh" << END
export ASCEND_HOME_PATH="\${ASCEND_ROOT:-/usr/local/Ascend}/ascend-toolkit/latest"
export ASCEND_TOOLKIT_HOME="\$ASCEND_HOME_PATH" ASCEND_AICPU_PATH="\$ASCEND_HOME_PATH"
export ASCEND_OPP_PATH="\$ASCEND_HOME_PATH/opp" TOOLCHAIN_HOME="\$ASCEND_HOME_PATH/toolkit"
export LD_LIBRARY_PATH="\$ASCEND_HOME_PATH/lib64\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}"
export RECORDING_CANN=$version
END
ln -s latest/set_env.sh Ascend/ascend-toolkit
tar --sort=name --mtime=@0 --owner=0 --group=0 -cf out/toolkit.tar Ascend
