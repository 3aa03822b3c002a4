<?xml version="1.0" encoding="UTF-8"?>
<!-- Only names the jars: the "classpath" script resolves them for any release of DL4J. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dl4cpp</groupId>
  <artifactId>oracle</artifactId>
  <version>1</version>
  <properties>
    <dl4j.version>1.0.0-M2.1</dl4j.version>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.deeplearning4j</groupId>
      <artifactId>deeplearning4j-nn</artifactId>
      <version>${dl4j.version}</version>
    </dependency>
    <dependency>
      <groupId>org.nd4j</groupId>
      <artifactId>nd4j-native</artifactId>
      <version>${dl4j.version}</version>
    </dependency>
  </dependencies>
  <profiles>
    <profile>
      <id>tuned</id>
      <activation><property><name>nd4j.build</name></property></activation>
      <dependencies>
        <dependency>
          <groupId>org.nd4j</groupId>
          <artifactId>nd4j-native</artifactId>
          <version>${dl4j.version}</version>
          <classifier>linux-x86_64-${nd4j.build}</classifier>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
