<?xml version="1.0" ?>
<config urldb="paloaltonetworks" version="8.1.0">
  <devices>
    <entry name="localhost.localdomain">
      <vsys>
        <entry name="vsys1">
          <application/>
          <application-group/>
          <!-- Services -->
          <service>
            <entry name="service-v4-rule-1-tcp-tcp">
              <protocol>
                <tcp>
                  <port>1-8442,8444-8999,9011-65535</port>
                </tcp>
              </protocol>
            </entry>
            <entry name="service-v4-rule-2-tcp-tcp">
              <protocol>
                <tcp>
                  <port>22,443</port>
                </tcp>
              </protocol>
            </entry>
          </service>
          <!-- Rules -->
          <rulebase>
            <security>
              <rules>
                <entry name="v4-rule-1-tcp">
                  <description>deny tcp except billing from kiosks (policy &quot;wards&quot;, priority 10)</description>
                  <to>
                    <member>any</member>
                  </to>
                  <from>
                    <member>any</member>
                  </from>
                  <source>
                    <member>eni-set-1</member>
                  </source>
                  <destination>
                    <member>any</member>
                  </destination>
                  <service>
                    <member>service-v4-rule-1-tcp-tcp</member>
                  </service>
                  <action>deny</action>
                  <application>
                    <member>any</member>
                  </application>
                </entry>
                <entry name="v4-rule-2-icmp">
                  <description>allow https, ssh, icmp from nurses to ledger, probes (policy &quot;wards&quot;, priority 10)</description>
                  <to>
                    <member>any</member>
                  </to>
                  <from>
                    <member>any</member>
                  </from>
                  <source>
                    <member>eni-set-2</member>
                  </source>
                  <destination>
                    <member>eni-set-3</member>
                  </destination>
                  <service>
                    <member>application-default</member>
                  </service>
                  <action>allow</action>
                  <application>
                    <member>icmp</member>
                    <member>ping</member>
                  </application>
                </entry>
                <entry name="v4-rule-2-tcp">
                  <description>allow https, ssh, icmp from nurses to ledger, probes (policy &quot;wards&quot;, priority 10)</description>
                  <to>
                    <member>any</member>
                  </to>
                  <from>
                    <member>any</member>
                  </from>
                  <source>
                    <member>eni-set-2</member>
                  </source>
                  <destination>
                    <member>eni-set-3</member>
                  </destination>
                  <service>
                    <member>service-v4-rule-2-tcp-tcp</member>
                  </service>
                  <action>allow</action>
                  <application>
                    <member>any</member>
                  </application>
                </entry>
                <entry name="v4-rule-3-any">
                  <description>allow any between kiosks and ledger (policy &quot;kiosks&quot;, priority 0)</description>
                  <to>
                    <member>any</member>
                  </to>
                  <from>
                    <member>any</member>
                  </from>
                  <source>
                    <member>eni-set-1</member>
                  </source>
                  <destination>
                    <member>eni-set-3</member>
                  </destination>
                  <service>
                    <member>any</member>
                  </service>
                  <action>allow</action>
                  <application>
                    <member>any</member>
                  </application>
                </entry>
                <entry name="v4-rule-3-back-any">
                  <description>allow any between kiosks and ledger (policy &quot;kiosks&quot;, priority 0)</description>
                  <to>
                    <member>any</member>
                  </to>
                  <from>
                    <member>any</member>
                  </from>
                  <source>
                    <member>eni-set-3</member>
                  </source>
                  <destination>
                    <member>eni-set-1</member>
                  </destination>
                  <service>
                    <member>any</member>
                  </service>
                  <action>allow</action>
                  <application>
                    <member>any</member>
                  </application>
                </entry>
                <entry name="v6-rule-2-tcp">
                  <description>allow https, ssh, icmp from nurses to ledger, probes (policy &quot;wards&quot;, priority 10)</description>
                  <to>
                    <member>any</member>
                  </to>
                  <from>
                    <member>any</member>
                  </from>
                  <source>
                    <member>eni-set-4</member>
                  </source>
                  <destination>
                    <member>eni-set-5</member>
                  </destination>
                  <service>
                    <member>service-v4-rule-2-tcp-tcp</member>
                  </service>
                  <action>allow</action>
                  <application>
                    <member>any</member>
                  </application>
                </entry>
                <entry name="default-any">
                  <description>the default of the inventory</description>
                  <to>
                    <member>any</member>
                  </to>
                  <from>
                    <member>any</member>
                  </from>
                  <source>
                    <member>any</member>
                  </source>
                  <destination>
                    <member>any</member>
                  </destination>
                  <service>
                    <member>any</member>
                  </service>
                  <action>deny</action>
                  <application>
                    <member>any</member>
                  </application>
                </entry>
              </rules>
            </security>
          </rulebase>
          <!-- Address Groups -->
          <address-group>
            <entry name="eni-set-1">
              <static>
                <member>eni-set-1_0</member>
              </static>
            </entry>
            <entry name="eni-set-2">
              <static>
                <member>eni-set-2_0</member>
              </static>
            </entry>
            <entry name="eni-set-3">
              <static>
                <member>eni-set-3_0</member>
              </static>
            </entry>
            <entry name="eni-set-4">
              <static>
                <member>eni-set-4_0</member>
              </static>
            </entry>
            <entry name="eni-set-5">
              <static>
                <member>eni-set-5_0</member>
              </static>
            </entry>
          </address-group>
          <!-- Addresses -->
          <address>
            <entry name="eni-set-1_0">
              <description>eni-set-1_0</description>
              <ip-netmask>10.1.1.0/24</ip-netmask>
            </entry>
            <entry name="eni-set-2_0">
              <description>eni-set-2_0</description>
              <ip-netmask>10.1.0.0/24</ip-netmask>
            </entry>
            <entry name="eni-set-3_0">
              <description>eni-set-3_0</description>
              <ip-netmask>10.2.0.5/32</ip-netmask>
            </entry>
            <entry name="eni-set-4_0">
              <description>eni-set-4_0</description>
              <ip-netmask>2001:db8:1::/48</ip-netmask>
            </entry>
            <entry name="eni-set-5_0">
              <description>eni-set-5_0</description>
              <ip-netmask>2001:db8:9::/48</ip-netmask>
            </entry>
          </address>
          <tag/>
        </entry>
      </vsys>
    </entry>
  </devices>
</config>
