#!/bin/sh
# Usage: toolchain.sh DIR. Installs Apache Kafka into DIR, with DIR/bin/kafka-java to run its classes.
set -eu
prefix=$(cd "$1" && pwd)
version=4.4.0
home=$prefix/kafka-$version
[ ! -x "$home/kafka-java" ] || exit 0

rm -rf "$home"
mkdir -p "$home" "$prefix/bin"
major=$(java -XshowSettings:properties -version 2>&1 | sed -n 's/^ *java.specification.version = \([0-9]*\).*/\1/p')
if [ "${major:-0}" -lt 17 ] || ! command -v mvn >/dev/null; then
	micromamba create --yes --quiet --prefix "$home/jdk" --channel conda-forge openjdk=21 maven
	PATH=$home/jdk/bin:$PATH
	unset JAVA_HOME
fi

cat >"$home/pom.xml" <<POM
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>shamal</groupId>
  <artifactId>broker</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>$version</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
POM
mvn --batch-mode --quiet --file "$home/pom.xml" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
	-DincludeScope=runtime -DoutputDirectory="$home/libs"

cat >"$home/launcher" <<LAUNCHER
#!/bin/sh
exec '$(command -v java)' -cp '$home/libs/*' "\$@"
LAUNCHER
chmod +x "$home/launcher"
ln -sf "$home/kafka-java" "$prefix/bin/kafka-java"
mv "$home/launcher" "$home/kafka-java"
