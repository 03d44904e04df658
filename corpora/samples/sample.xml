<?xml version="1.0" encoding="UTF-8"?>
<list kind="sample">
  <!-- A comment -->
  <item id="1">one &amp; two</item>
  <item id="2"/>
</list>
