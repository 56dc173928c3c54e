<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.onward</groupId>
    <artifactId>onward-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>onward</artifactId>
  <description>The whole library as one dependency: the API, both back ends, every format, and images</description>

  <dependencies>
    <dependency>
      <groupId>dev.onward</groupId>
      <artifactId>onward-core</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.onward</groupId>
      <artifactId>onward-cpu</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.onward</groupId>
      <artifactId>onward-cuda</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.onward</groupId>
      <artifactId>onward-formats</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.onward</groupId>
      <artifactId>onward-vision</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
